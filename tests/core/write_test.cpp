#include <doctest/doctest.h>

#include <cstring>
#include <fstream>
#include <future>

#include "core/diagnostics/error.hpp"
#include "core/system/pending_file.hpp"
#include "core/tensor/lazy.hpp"
#include "core/write/file_plan.hpp"
#include "core/write/writer.hpp"
#include "tests/core/sample_tensors.hpp"

namespace opweave::core {
namespace {

namespace fs = std::filesystem;

class Folder {
 public:
  Folder() {
    std::string pattern = (fs::temp_directory_path() / "opweave-XXXXXX").string();
    path_ = ::mkdtemp(pattern.data());
  }
  Folder(const Folder&) = delete;
  Folder& operator=(const Folder&) = delete;
  ~Folder() {
    std::error_code ignored;
    fs::remove_all(path_, ignored);
  }

  fs::path model() const { return path_ / "m.onnx"; }

  std::map<std::string, std::string> files() const {
    std::map<std::string, std::string> found;
    for (const fs::directory_entry& entry : fs::directory_iterator(path_)) {
      std::string bytes(entry.file_size(), '\0');
      std::ifstream(entry.path(), std::ios::binary).read(bytes.data(), std::ssize(bytes));
      found[entry.path().filename().string()] = bytes;
    }
    return found;
  }

 private:
  fs::path path_;
};

Model model_with(const TensorData& weight) {
  Model model;
  model.opset = 21;
  model.ir_version = 10;
  const Type type{weight.dtype, Shape(weight.shape.begin(), weight.shape.end())};
  const TensorId input = model.add({type, "w", std::make_shared<TensorData>(weight), true});
  model.graph.outputs = {model.add({type, "y"})};
  model.graph.nodes = {{.op = "Neg", .inputs = {input}, .outputs = model.graph.outputs}};
  return model;
}

Model model_of(int64_t count) { return model_with(noise(DType::float32, {count})); }

WriteOptions external() { return {.external_data = ExternalData::always}; }

TEST_CASE("a transpose too large for one piece is put together in the file") {
  const TensorData all = noise(DType::int64, {6'400'000});
  // The first is cut along its source's rows, and the second along the file's.
  for (const int64_t rows : {3200, 4}) {
    const TensorData turned{
        all.dtype, {6'400'000 / rows, rows}, {1, 6'400'000 / rows}, 0, all.blob};
    FilePlan plan;
    plan.append(as_if_in_file(turned));
    std::vector<std::byte> file(plan.size);
    size_t writes = 0;
    const auto store = [&](uint64_t position, std::span<const std::byte> bytes) {
      std::memcpy(&file[position], bytes.data(), bytes.size());
      ++writes;
    };
    stream_file(plan, store, {});
    CHECK(std::memcmp(file.data(), turned.bytes().data(), file.size()) == 0);
    CHECK(writes <= plan.size / 4096);
  }
}

TEST_CASE("the file holds what serialising gives") {
  const Folder folder;
  const Written written = write_model(model_of(1 << 20), folder.model());
  CHECK((folder.files().at("m.onnx") == serialize_model(model_of(1 << 20))));
  CHECK(written.bytes == fs::file_size(folder.model()));
}

TEST_CASE("an interrupted write leaves the earlier files, and no other") {
  const Folder folder;
  write_model(model_of(1000), folder.model(), external());
  const auto before = folder.files();
  for (const ExternalData choice : {ExternalData::always, ExternalData::never}) {
    const WriteOptions options{choice, [](uint64_t, uint64_t) { throw Error("interrupted"); }};
    CHECK_THROWS_AS(write_model(model_of(1 << 20), folder.model(), options), Error);
    CHECK((folder.files() == before));
  }
}

TEST_CASE("external data goes when the model that used it is replaced") {
  const Folder folder;
  CHECK(write_model(model_of(1000), folder.model(), external()).data_path.filename() ==
        "m.onnx.data");
  CHECK(folder.files().size() == 2);
  CHECK(write_model(model_of(3), folder.model(), external()).data_path.empty());
  CHECK(folder.files().size() == 1);
}

TEST_CASE("a model that is renamed during a write keeps its data") {
  const Folder folder;
  write_model(model_of(1000), folder.model(), external());
  const std::string before = folder.files().at("m.onnx.data");
  const auto rename = [&](uint64_t, uint64_t) {
    if (fs::exists(folder.model())) fs::rename(folder.model(), folder.model().string() + ".old");
  };
  const Written written =
      write_model(model_of(2000), folder.model(), {ExternalData::always, rename});
  CHECK(written.data_path.filename() == "m.onnx.1.data");
  CHECK((folder.files().at("m.onnx.data") == before));
}

TEST_CASE("a failure at the last rename brings back both earlier files") {
  const Folder folder;
  write_model(model_of(1000), folder.model(), external());
  const auto before = folder.files();
  {
    const fs::path data_path = folder.model().string() + ".data";
    PendingFile data(data_path, 8);
    const std::vector<Rename> renames = {{data.finish(), data_path},
                                         {folder.model().string() + ".missing", folder.model()}};
    CHECK_THROWS_AS(rename_together(renames), std::system_error);
  }
  CHECK((folder.files() == before));
}

TEST_CASE("a serialised model is written with the same data file") {
  const Folder direct;
  const Folder again;
  write_model(model_of(1000), direct.model(), external());
  const std::string bytes = serialize_model(model_of(1000));
  write_serialized(bytes, again.model(), external());
  CHECK((again.files().at("m.onnx.data") == direct.files().at("m.onnx.data")));
  CHECK(again.files().at("m.onnx").size() == direct.files().at("m.onnx").size());
  write_serialized(bytes, again.model());
  CHECK(again.files().size() == 1);
  CHECK(again.files().at("m.onnx").size() == bytes.size());
}

TEST_CASE("two writers to one path do not mix") {
  const Folder small;
  const Folder large;
  const Folder shared;
  write_model(model_of(1000), small.model(), external());
  write_model(model_of(2000), large.model(), external());
  for (int attempt = 0; attempt < 20; ++attempt) {
    auto other = std::async([&] { write_model(model_of(1000), shared.model(), external()); });
    write_model(model_of(2000), shared.model(), external());
    other.get();
    CHECK((shared.files() == small.files() || shared.files() == large.files()));
  }
}

TEST_CASE("a model past protobuf's limit is refused before any of it is read") {
  const Model huge = model_with(broadcast(floats({1}), {1 << 29}));
  CHECK_THROWS_WITH_AS(serialize_model(huge), doctest::Contains("external data"), Error);
}

}  // namespace
}  // namespace opweave::core
