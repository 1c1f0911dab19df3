#include "core/lower/weights.hpp"

#include <fmt/format.h>

#include <algorithm>
#include <cstring>

#include "core/diagnostics/error.hpp"
#include "core/optimize/derived_weights.hpp"
#include "core/tensor/elements.hpp"
#include "core/tensor/transform.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
constexpr double most_elements = 0x1p40;

TensorId constant_in(Builder& builder, const Value& value) {
  return value.kind() == Kind::tensor ? as_constant(builder, value.tensor()) : no_tensor;
}

/// From a list of a dtype, a shape and a suffix.
TensorData outline_of(const Value& result) {
  const Values parts = result.is_list() ? result.items() : Values{};
  if (parts.size() != 3 || parts[0].kind() != Kind::dtype || !is_convertible(parts[0].dtype()) ||
      !parts[1].is_list() || parts[2].kind() != Kind::string) {
    throw Declined("a new weight needs a real dtype, a shape and a suffix for its name");
  }
  TensorData outline{parts[0].dtype()};
  double count = 1;
  for (const Value& size : parts[1].items()) {
    count *= size.number().real();
    if (!size.is_constant_int() || size.size().value() < 0 || count > most_elements)
      throw Declined("a new weight needs static sizes, and at most 2^40 elements");
    outline.shape.push_back(size.size().value());
  }
  return outline;
}

RowKernel row_kernel(const LibraryKernel& kernel, const std::string& weight) {
  std::vector<double> aligned((kernel.parameters.size() / sizeof(double)) + 1);
  std::memcpy(aligned.data(), kernel.parameters.data(), kernel.parameters.size());
  return [=](int64_t count, const void* const* sources, void* const* results) {
    const char* reason =
        kernel.function(aligned.data(), static_cast<size_t>(count), sources, results);
    if (reason == nullptr) return;
    throw Error(fmt::format("{}{}plugin '{}' fails on the weight '{}': {}", kernel.stage,
                            kernel.stage.empty() ? "" : " of ", kernel.plugin, weight, reason));
  };
}

}  // namespace

Values transform_weights(Builder& builder, const Values& sources, const Values& results,
                         const LibraryKernel& kernel) {
  const auto ids = mapped(sources, [&](const Value& each) { return constant_in(builder, each); });
  if (ids.empty() || std::ranges::count(ids, no_tensor) > 0)
    throw Declined("only what is known while converting can be transformed");
  const auto given = mapped(ids, [&](TensorId id) { return *builder.constant(id); });
  const std::vector<TensorData> outlines = mapped(results, outline_of);

  std::string key = fmt::format("transform {} ", reinterpret_cast<uintptr_t>(kernel.function));
  append_bytes<char>(key, kernel.parameters);
  append_bytes<TensorId>(key, ids);
  for (const auto* all : {&given, &outlines}) {
    for (const TensorData& each : *all) {
      if (each.shape.empty() || each.shape[0] != given[0].shape.at(0))
        throw Declined("a transform's sources and results need one size on their first axis");
      key += static_cast<char>(each.dtype);
      append_bytes<int64_t>(key, each.shape);
    }
  }
  std::vector<TensorId>& made = builder.made_weights()[key];
  if (made.empty()) {
    const std::string name = builder.model()[ids[0]].name;
    for (TensorData& data : transform_lazily(given, outlines, row_kernel(kernel, name))) {
      const std::string& suffix = results[made.size()].items()[2].text();
      made.push_back(builder.add_weight(std::make_shared<const TensorData>(std::move(data)),
                                        (name.empty() ? "weight" : name) + suffix));
    }
  }
  return {made.begin(), made.end()};
}

Value magnitude_of(Builder& builder, const Value& tensor) {
  const TensorId id = constant_in(builder, tensor);
  if (id == no_tensor || !is_floating(builder.type(id).dtype)) return {};
  const Magnitude found = find_magnitude(*builder.constant(id));
  return Values{Value::floating(found.largest), Value::boolean(found.is_finite),
                Value::boolean(builder.model()[id].is_weight)};
}

}  // namespace opweave::core
