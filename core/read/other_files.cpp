// Tells users what they gave in place of an exported program, and what to do with it.
#include <fmt/format.h>

#include <algorithm>

#include "core/read/zip.hpp"

namespace opweave::core {
namespace {

using namespace std::string_view_literals;

constexpr const char* how_to_export =
    "torch.export.save(torch.export.export(model, example_inputs), \"model.pt2\")";

[[noreturn]] void refuse_weights_alone(std::string_view what) {
  throw Error(fmt::format("it is {}, which holds weights but no graph", what),
              fmt::format("load it into the model in Python, then run {}", how_to_export));
}

[[noreturn]] void refuse_checkpoint() {
  refuse_weights_alone("a checkpoint or state_dict from torch.save");
}

/// The field `ir_version` comes first, and then one of the next few of a ModelProto.
bool is_onnx(std::string_view head) {
  return head.size() > 3 && head[0] == 0x08 && head[1] > 0 && head[1] < 0x20 &&
         "\x12\x1a\x22\x28\x32\x3a\x42"sv.find(head[2]) != std::string_view::npos;
}

bool is_packed(std::string_view head) {
  const auto magics = {"\x1f\x8b"sv, "\xfd\x37zXZ"sv, "\x28\xb5\x2f\xfd"sv,
                       "BZh"sv,      "7z\xbc\xaf"sv,  "Rar!"sv};
  return std::ranges::any_of(magics, [&](auto magic) { return head.starts_with(magic); }) ||
         (head.size() > 262 && head.substr(257, 5) == "ustar");
}

bool is_web_page(std::string_view head) {
  const size_t first = head.find_first_not_of(" \t\r\n\xef\xbb\xbf");
  return first != std::string_view::npos && head[first] == '<';
}

}  // namespace

void require_zip(const Blob& file, const std::string& file_name) {
  std::string text(std::min<uint64_t>(file.size(), 512), '\0');
  file.read(0, std::as_writable_bytes(std::span(text)));
  const std::string_view head = text;
  if (head.starts_with("PK")) return;
  if (head.empty()) throw Error("the file is empty", "download or save it again");
  if (head.find("git-lfs.github.com/spec") != std::string_view::npos) {
    throw Error("it is a Git LFS pointer, not the file itself",
                "fetch the file with `git lfs pull`");
  }
  if (head.size() > 9 && head.substr(5, 4) == "\0\0\0{"sv)
    refuse_weights_alone("a safetensors file");
  if (head.starts_with("GGUF")) refuse_weights_alone("a GGUF file");
  if (head.size() > 1 && head[0] == '\x80' && head[1] >= 2 && head[1] <= 5) refuse_checkpoint();
  if (is_onnx(head)) {
    throw Error("it is an ONNX model already",
                "give the .pt2 file that torch.export.save wrote, and name the output with -o");
  }
  if (is_packed(head)) {
    throw Error("it is a compressed file or a tar archive",
                fmt::format("unpack {}, and give the .pt2 file inside", file_name));
  }
  if (is_web_page(head)) {
    throw Error("it is a web page", "download the file itself, not the page that links to it");
  }
  throw Error("it is not a .pt2 archive", fmt::format("make one with {}", how_to_export));
}

void refuse_other_archive(const ZipEntries& entries, const std::string& file_name) {
  const auto has = [&](std::string_view ending) {
    return std::ranges::any_of(entries, [&](const auto& e) { return e.first.ends_with(ending); });
  };
  const auto is_compiled = [](const auto& entry) {
    return entry.first.find("data/aotinductor/") != std::string::npos;
  };
  if (std::ranges::any_of(entries, is_compiled)) {
    throw Error("it is a package compiled by AOTInductor, which holds no graph",
                "save the exported program itself with torch.export.save");
  }
  if (has("constants.pkl")) {
    throw Error("it is a TorchScript file, which takes PyTorch to read",
                fmt::format("run `python -m opweave convert {}`", file_name));
  }
  if (has("data.pkl")) refuse_checkpoint();
  if (has(".npy")) refuse_weights_alone("a NumPy archive");
  if (has(".pt2")) {
    throw Error("it is a zip archive with a .pt2 file inside", "unpack it, and give that file");
  }
  throw Error("the archive holds no exported program",
              fmt::format("make one with {}", how_to_export));
}

}  // namespace opweave::core
