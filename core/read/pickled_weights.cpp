// The weights of torch 2.6 to 2.8, which are a dict of tensors that `torch.save` wrote.
#include <fmt/format.h>

#include "core/read/limits.hpp"
#include "core/read/pickle.hpp"
#include "core/read/weights.hpp"

namespace opweave::core {
namespace {

using Index = Pickle::Index;
using Kind = Pickle::Kind;

DType dtype_of_storage(std::string_view class_name) {
  using enum DType;
  static const std::map<std::string_view, DType> table = {{"FloatStorage", float32},
                                                          {"DoubleStorage", float64},
                                                          {"HalfStorage", float16},
                                                          {"BFloat16Storage", bfloat16},
                                                          {"LongStorage", int64},
                                                          {"IntStorage", int32},
                                                          {"ShortStorage", int16},
                                                          {"CharStorage", int8},
                                                          {"ByteStorage", uint8},
                                                          {"BoolStorage", boolean},
                                                          {"ComplexFloatStorage", complex64},
                                                          {"ComplexDoubleStorage", complex128}};
  return table.contains(class_name) ? table.at(class_name) : unknown;
}

/// Recognises the calls by which torch would rebuild plain tensors.
class TensorFinder {
 public:
  TensorFinder(const Pickle& pickle, const ZipEntries& entries, const std::string& folder)
      : pickle_(pickle), entries_(entries), folder_(folder) {}

  std::string_view text(Index index) const {
    const std::string_view found = expect(index, Kind::text).text;
    // Many references to one long text would otherwise take quadratic time.
    if (found.size() > 4096) fail();
    return found;
  }

  StoredWeight weight(Index index, int depth = 0) const {
    const Pickle::Object& object = pickle_.objects[index];
    if (object.kind != Kind::call) return {};
    return rebuild(object.items[0], object.items[1], depth);
  }

 private:
  [[noreturn]] static void fail() { malformed("a pickled tensor is damaged"); }

  const Pickle::Object& expect(Index index, Kind kind) const {
    if (pickle_.objects[index].kind != kind) fail();
    return pickle_.objects[index];
  }

  const std::vector<Index>& tuple(Index index, size_t least) const {
    const std::vector<Index>& items = expect(index, Kind::sequence).items;
    if (items.size() < least || items.size() > limits::rank) fail();
    return items;
  }

  std::vector<int64_t> integers(Index index) const {
    return mapped(tuple(index, 0), [&](Index item) { return expect(item, Kind::integer).integer; });
  }

  /// The name of something of torch's own, without its module; otherwise empty.
  std::string_view torch_name(Index index) const {
    const Pickle::Object& object = pickle_.objects[index];
    if (object.kind != Kind::global) return {};
    const std::string_view module = text(object.items[0]);
    return module == "torch" || module.starts_with("torch.") ? text(object.items[1]) : "";
  }

  StoredWeight rebuild(Index function, Index arguments, int depth) const {
    if (depth > 4) fail();
    const std::string_view name = torch_name(function);
    if (name == "_rebuild_tensor_v2") return tensor(tuple(arguments, 6), false);
    if (name == "_rebuild_tensor_v3") return tensor(tuple(arguments, 7), true);
    if (name == "_rebuild_parameter" || name == "_rebuild_parameter_with_state") {
      return weight(tuple(arguments, 1)[0], depth + 1);
    }
    // A plain tensor with attributes, as `nn.Buffer` makes, is saved as subclasses are.
    if (name == "_rebuild_from_type_v2") {
      const std::vector<Index>& items = tuple(arguments, 3);
      if (torch_name(items[1]) == "Tensor") return rebuild(items[0], items[2], depth + 1);
    }
    if (name == "_rebuild_meta_tensor_no_storage" || name == "_reconstruct_fake_tensor") {
      return {StoredWeight::Kind::no_data};
    }
    return {};
  }

  /// The arguments are storage, offset, sizes, strides, requires_grad, hooks, [dtype,] [flags].
  StoredWeight tensor(const std::vector<Index>& arguments, bool has_dtype) const {
    const size_t flags = has_dtype ? 7 : 6;
    // The flags are lazy conjugation and negation, which the stored bytes do not show.
    if (arguments.size() > flags && !pickle_.objects[arguments[flags]].entries.empty()) return {};

    const std::vector<Index>& storage = tuple(expect(arguments[0], Kind::persistent).items[0], 3);
    const std::optional<DType> dtype = has_dtype ? dtype_from_name(torch_name(arguments[6]))
                                                 : dtype_of_storage(torch_name(storage[1]));
    if (!dtype || *dtype == DType::unknown || *dtype == DType::string) return {};
    const std::string path = folder_ + std::string(text(storage[2]));
    const auto entry = entries_.find(path);
    if (entry == entries_.end()) malformed(fmt::format("the storage '{}' is missing", path));
    return {StoredWeight::Kind::tensor,
            {*dtype, integers(arguments[2]), integers(arguments[3]),
             expect(arguments[1], Kind::integer).integer, entry->second}};
  }

  const Pickle& pickle_;
  const ZipEntries& entries_;
  const std::string& folder_;
};

}  // namespace

void read_pickled_weights(std::string_view pickle, const ZipEntries& entries,
                          const std::string& folder, StoredWeights& weights) {
  const Pickle parsed = parse_pickle(pickle);
  const TensorFinder finder(parsed, entries, folder);
  const std::vector<Index>& pairs = parsed.objects[parsed.root].entries;
  for (size_t i = 0; i < pairs.size(); i += 2) {
    weights[std::string(finder.text(pairs[i]))] = finder.weight(pairs[i + 1]);
  }
}

}  // namespace opweave::core
