#include "core/evaluate/operands.hpp"

#include <algorithm>
#include <cmath>
#include <numeric>

#include "core/diagnostics/error.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core::evaluation {

const TensorData& Operands::operator[](size_t index) const {
  if (!has(index)) throw Declined("an input is missing");
  return *inputs[index];
}

size_t Operands::count() const {
  return std::accumulate(shape.begin(), shape.end(), size_t{1}, std::multiplies<size_t>{});
}

Ints Operands::ints(size_t index, std::string_view attribute_name) const {
  return has(index) ? inputs[index]->to_ints() : node.attribute_or<Ints>(attribute_name, {});
}

TensorData Operands::spread(size_t index) const {
  return evaluation::spread((*this)[index], shape);
}

Result Operands::result(const Ints& values) const {
  return values.size() == count() ? TensorData::from_ints(dtype, shape, values) : nullptr;
}

Result Operands::result(const Doubles& values) const {
  if (values.size() != count()) return nullptr;
  // The sign of a NaN that arithmetic makes depends on the processor.
  Doubles portable = values;
  std::ranges::replace_if(
      portable, [](double x) { return std::isnan(x); }, std::numeric_limits<double>::quiet_NaN());
  return TensorData::from_doubles(dtype, shape, portable);
}

Result Operands::result(const TensorData& view) const {
  return view.dtype == dtype ? result(view.bytes()) : nullptr;
}

Result Operands::result(std::vector<std::byte> bytes) const {
  if (bytes.size() != count() * element_size(dtype)) return nullptr;
  return TensorData::from_bytes(dtype, shape, std::move(bytes));
}

size_t wrap(int64_t index, size_t size) {
  const auto wrapped = static_cast<size_t>(index) + (index < 0 ? size : 0);
  if (wrapped >= size) throw Declined("an index is out of range");
  return wrapped;
}

TensorData spread(const TensorData& data, const Ints& shape) {
  const auto fits = [](int64_t size, int64_t wanted) { return size == 1 || size == wanted; };
  if (data.shape.size() > shape.size() ||
      !std::equal(data.shape.rbegin(), data.shape.rend(), shape.rbegin(), fits)) {
    throw Declined("the shapes do not broadcast");
  }
  return broadcast(data, shape);
}

}  // namespace opweave::core::evaluation
