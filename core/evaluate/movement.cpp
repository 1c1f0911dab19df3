// Ops that choose and arrange elements without looking at them.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/evaluate/operands.hpp"
#include "core/tensor/views.hpp"

namespace opweave::core::evaluation {
namespace {

/// The elements of a tensor, in memory and in row-major order.
class Elements {
 public:
  explicit Elements(const TensorData& data)
      : shape_(data.shape), width_(element_size(data.dtype)), bytes_(data.bytes()) {}

  /// Negative indices count from the end. Throws Declined for one that is out of range.
  size_t position(const Ints& index) const {
    size_t flat = 0;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      const auto size = static_cast<size_t>(shape_[axis]);
      flat = (flat * size) + wrap(index[wrap(static_cast<int64_t>(axis), index.size())], size);
    }
    return flat;
  }
  const std::byte* at(size_t position) const { return &bytes_[position * width_]; }
  const std::byte* at(const Ints& index) const { return at(position(index)); }
  void set(size_t position, const std::byte* value) {
    std::memcpy(&bytes_[position * width_], value, width_);
  }
  std::vector<std::byte> take() { return std::move(bytes_); }

 private:
  Ints shape_;
  size_t width_;
  std::vector<std::byte> bytes_;
};

/// `choose` gives the element for each index of the output.
Result assemble(const Operands& operands,
                const std::function<const std::byte*(const Ints&)>& choose) {
  const size_t width = element_size(operands.dtype);
  std::vector<std::byte> bytes;
  bytes.reserve(operands.count() * width);
  for_each_index(operands.shape, [&](const Ints& index) {
    const std::byte* element = choose(index);
    bytes.insert(bytes.end(), element, element + width);
  });
  return operands.result(std::move(bytes));
}

constexpr std::byte zero[8] = {};

Result concat(const Operands& operands) {
  const size_t axis = wrap(operands.attribute("axis", 0), operands.shape.size());
  if (operands.count() == 0) return operands.result(Ints());
  const auto rows =
      std::accumulate(operands.shape.begin(), operands.shape.begin() + static_cast<ptrdiff_t>(axis),
                      size_t{1}, std::multiplies<size_t>{});
  std::vector<std::vector<std::byte>> parts;
  for (size_t i = 0; i < operands.inputs.size(); ++i) parts.push_back(operands[i].bytes());
  std::vector<std::byte> bytes;
  for (size_t row = 0; row < rows; ++row) {
    for (const std::span<const std::byte> part : parts) {
      const auto run = part.subspan(row * (part.size() / rows), part.size() / rows);
      bytes.insert(bytes.end(), run.begin(), run.end());
    }
  }
  return operands.result(std::move(bytes));
}

Result tile(const Operands& operands) {
  const TensorData& data = operands[0];
  const Ints repeats = operands[1].to_ints();
  if (repeats.size() != data.shape.size()) return nullptr;
  TensorData view{data.dtype, {}, {}, data.offset, data.blob};
  for (size_t axis = 0; axis < repeats.size(); ++axis) {
    view.shape.insert(view.shape.end(), {repeats[axis], data.shape[axis]});
    view.strides.insert(view.strides.end(), {0, data.strides[axis]});
  }
  return operands.result(view);
}

Result where(const Operands& operands) {
  const Ints condition = operands.spread(0).to_ints();
  const Elements yes(operands.spread(1));
  Elements result(operands.spread(2));
  for (size_t i = 0; i < condition.size(); ++i) {
    if (condition[i] != 0) result.set(i, yes.at(i));
  }
  return operands.result(result.take());
}

Result constant_of_shape(const Operands& operands) {
  const auto* value = operands.node.attribute<std::shared_ptr<const TensorData>>("value");
  if (value == nullptr) return operands.result(Ints(operands.count()));
  const std::optional<TensorData> scalar = reshaped(**value, {});
  return scalar ? operands.result(spread(*scalar, operands.shape)) : nullptr;
}

Result trilu(const Operands& operands) {
  if (operands.shape.size() < 2) return nullptr;
  const Elements data(operands[0]);
  const int64_t diagonal = operands.has(1) ? operands[1].to_ints().at(0) : 0;
  const bool is_upper = operands.attribute("upper", 1) != 0;
  return assemble(operands, [&](const Ints& index) {
    const int64_t distance = index.back() - index[index.size() - 2];
    return (is_upper ? distance >= diagonal : distance <= diagonal) ? data.at(index) : zero;
  });
}

Result pad(const Operands& operands) {
  const Ints& sizes = operands[0].shape;
  const Ints pads = operands.ints(1, "pads");
  const Ints axes = operands.ints(3, "axes");
  const auto mode = operands.node.attribute_or<std::string>("mode", "constant");
  const bool crops = std::ranges::any_of(pads, [](int64_t amount) { return amount < 0; });
  if (pads.size() != 2 * (axes.empty() ? sizes.size() : axes.size()) ||
      operands.node.attribute_or("value", 0.0F) != 0 ||
      (mode != "constant" && (crops || operands[0].element_count() == 0))) {
    return nullptr;
  }
  Ints before(sizes.size());
  for (size_t i = 0; i < pads.size() / 2; ++i) {
    before[axes.empty() ? i : wrap(axes[i], sizes.size())] = pads[i];
  }
  const Elements data(operands[0]);
  const std::vector<std::byte> fill =
      operands.has(2) ? operands[2].bytes() : std::vector<std::byte>();
  return assemble(operands, [&](Ints index) {
    for (size_t axis = 0; axis < sizes.size(); ++axis) {
      const int64_t size = sizes[axis];
      int64_t& at = index[axis];
      at -= before[axis];
      if (at >= 0 && at < size) continue;
      if (mode == "constant") return fill.empty() ? zero : fill.data();
      if (mode == "wrap") {
        at %= size;
      } else if (mode == "edge" || size == 1) {
        at = std::clamp<int64_t>(at, 0, size - 1);
      } else {
        at = size - 1 - std::abs((std::abs(at) % (2 * (size - 1))) - (size - 1));
      }
    }
    return data.at(index);
  });
}

/// The indices of a Gather or a Scatter, and the index into the data that each element stands for.
class Addressing {
 public:
  explicit Addressing(const Operands& operands)
      : values_(operands[1].to_ints()), shape_(operands[1].shape) {}

  /// For Gather.
  Ints along(size_t axis, const Ints& index) const {
    const auto first = index.begin() + static_cast<ptrdiff_t>(axis);
    Ints result(index.begin(), first);
    result.push_back(values_[flatten({first, shape_.size()})]);
    result.insert(result.end(), first + static_cast<ptrdiff_t>(shape_.size()), index.end());
    return result;
  }

  /// For GatherElements and ScatterElements.
  Ints replacing(size_t axis, Ints index) const {
    index[axis] = values_[flatten(index)];
    return index;
  }

  /// For GatherND and ScatterND.
  Ints by_tuples(int64_t batch_axes, const Ints& index) const {
    const size_t outer = shape_.size() - 1;
    const auto length = static_cast<size_t>(shape_.back());
    const auto tuple = std::span(values_).subspan(flatten({index.begin(), outer}) * length, length);
    Ints result(index.begin(), index.begin() + batch_axes);
    result.insert(result.end(), tuple.begin(), tuple.end());
    result.insert(result.end(), index.begin() + static_cast<ptrdiff_t>(outer), index.end());
    return result;
  }

 private:
  size_t flatten(std::span<const int64_t> index) const {
    size_t flat = 0;
    for (size_t axis = 0; axis < index.size(); ++axis) {
      const auto size = static_cast<size_t>(shape_[axis]);
      flat = (flat * size) + wrap(index[axis], size);
    }
    return flat;
  }

  Ints values_;
  Ints shape_;
};

/// Maps an index of a Gather's output, or of a Scatter's updates, to one of the data. Empty if the
/// ranks do not fit.
std::function<Ints(const Ints&)> addresses(const Operands& operands, size_t rank) {
  const size_t data_rank = operands[0].shape.size();
  const Ints& indices = operands[1].shape;
  const Addressing addressing(operands);
  if (operands.node.op.ends_with("ND")) {
    const int64_t batch_axes = operands.attribute("batch_dims", 0);
    if (batch_axes < 0 || std::ssize(indices) <= batch_axes ||
        rank + 1 + static_cast<size_t>(indices.back() + batch_axes) != data_rank + indices.size() ||
        rank + 1 < indices.size()) {
      return {};
    }
    return [=](const Ints& index) { return addressing.by_tuples(batch_axes, index); };
  }
  const size_t axis = wrap(operands.attribute("axis", 0), data_rank);
  if (operands.node.op == "Gather") {
    if (rank + 1 != data_rank + indices.size()) return {};
    return [=](const Ints& index) { return addressing.along(axis, index); };
  }
  if (rank != data_rank || rank != indices.size()) return {};
  return [=](const Ints& index) { return addressing.replacing(axis, index); };
}

Result gather(const Operands& operands) {
  const auto address = addresses(operands, operands.shape.size());
  if (!address) return nullptr;
  const Elements data(operands[0]);
  return assemble(operands, [&](const Ints& index) { return data.at(address(index)); });
}

Result scatter(const Operands& operands) {
  const auto address = addresses(operands, operands[2].shape.size());
  if (!address || operands.node.attribute_or<std::string>("reduction", "none") != "none") return {};
  Elements data(operands[0]);
  const Elements updates(operands[2]);
  std::vector<bool> is_written(static_cast<size_t>(operands[0].element_count()));
  bool is_ambiguous = false;
  size_t next = 0;
  for_each_index(operands[2].shape, [&](const Ints& index) {
    const size_t position = data.position(address(index));
    const std::byte* update = updates.at(next++);
    is_ambiguous |= is_written[position] &&
                    std::memcmp(data.at(position), update, element_size(operands.dtype)) != 0;
    is_written[position] = true;
    data.set(position, update);
  });
  return is_ambiguous ? nullptr : operands.result(data.take());
}

}  // namespace

Result compute_movement(const Operands& operands) {
  const std::string& op = operands.node.op;
  const auto have_result_dtype = [&](size_t first, size_t step) {
    for (size_t i = first; i < operands.inputs.size(); i += step) {
      if (operands.has(i) && operands[i].dtype != operands.dtype) return false;
    }
    return true;
  };
  if (op == "ConstantOfShape") return constant_of_shape(operands);
  if (op == "Where") return have_result_dtype(1, 1) ? where(operands) : nullptr;
  if (op == "Concat") return have_result_dtype(0, 1) ? concat(operands) : nullptr;
  // The others have their data first, and any further elements third.
  if (!have_result_dtype(0, 2)) return nullptr;
  if (op == "Tile") return tile(operands);
  if (op == "Trilu") return trilu(operands);
  if (op == "Pad") return pad(operands);
  if (op == "Gather" || op == "GatherElements" || op == "GatherND") return gather(operands);
  if (op == "ScatterElements" || op == "ScatterND") return scatter(operands);
  return nullptr;
}

}  // namespace opweave::core::evaluation
