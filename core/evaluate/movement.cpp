// Ops that choose and arrange elements without looking at them.
#include <algorithm>
#include <cstring>
#include <numeric>

#include "core/evaluate/operands.hpp"
#include "core/tensor/lazy.hpp"

namespace opweave::core::evaluation {
namespace {

/// Where an index lies in row-major order. Negative indices count from the end. Throws Declined
/// for one that is out of range.
size_t flatten(const Ints& shape, std::span<const int64_t> index) {
  size_t flat = 0;
  for (size_t axis = 0; axis < index.size(); ++axis) {
    const auto size = static_cast<size_t>(shape[wrap(static_cast<int64_t>(axis), shape.size())]);
    flat = (flat * size) + wrap(index[axis], size);
  }
  return flat;
}

/// Calls `visit` with each index of `shape`, in row-major order.
void for_each_index(const Ints& shape, const std::function<void(const Ints&)>& visit) {
  if (std::ranges::find(shape, 0) != shape.end()) return;
  Ints index(shape.size());
  for (;;) {
    visit(index);
    size_t axis = shape.size();
    while (axis > 0 && ++index[axis - 1] == shape[axis - 1]) index[--axis] = 0;
    if (axis == 0) return;
  }
}

/// The elements of a tensor, in memory and in row-major order.
struct Elements {
  explicit Elements(const TensorData& data)
      : shape(data.shape), width(element_size(data.dtype)), bytes(data.bytes()) {}

  const std::byte* at(size_t position) const { return &bytes[position * width]; }
  const std::byte* at(const Ints& index) const { return at(flatten(shape, index)); }
  void set(size_t position, const std::byte* value) {
    std::memcpy(&bytes[position * width], value, width);
  }

  Ints shape;
  size_t width;
  std::vector<std::byte> bytes;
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
  return operands.result(std::move(result.bytes));
}

Result constant_of_shape(const Operands& operands) {
  const auto* value = operands.node.attribute<std::shared_ptr<const TensorData>>("value");
  if (value == nullptr) return operands.result(Ints(operands.count()));
  const std::optional<TensorData> scalar = reshaped(**value, {});
  return scalar ? operands.result(spread(*scalar, operands.shape)) : nullptr;
}

Result trilu(const Operands& operands) {
  if (operands.shape.size() < 2 || operands.shape != operands[0].shape) return nullptr;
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
  if (operands.shape.size() != sizes.size() ||
      pads.size() != 2 * (axes.empty() ? sizes.size() : axes.size()) ||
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

/// Maps an index of a Gather's output, or of a Scatter's updates, to one of the data. Empty if the
/// ranks do not fit.
std::function<Ints(const Ints&)> addresses(const Operands& operands, size_t rank) {
  const size_t data_rank = operands[0].shape.size();
  const Ints& indices = operands[1].shape;
  const Ints values = operands[1].to_ints();
  if (operands.node.op.ends_with("ND")) {
    const int64_t batch_axes = operands.attribute("batch_dims", 0);
    if (batch_axes < 0 || std::ssize(indices) <= batch_axes ||
        rank + 1 + static_cast<size_t>(indices.back() + batch_axes) != data_rank + indices.size() ||
        rank + 1 < indices.size()) {
      return {};
    }
    return [=](Ints index) {
      const auto outer = std::ssize(indices) - 1;
      const auto tuple =
          values.begin() + (flatten(indices, std::span(index).first(outer)) * indices.back());
      index.insert(index.erase(index.begin() + batch_axes, index.begin() + outer), tuple,
                   tuple + indices.back());
      return index;
    };
  }
  const size_t axis = wrap(operands.attribute("axis", 0), data_rank);
  if (operands.node.op == "Gather") {
    if (rank + 1 != data_rank + indices.size()) return {};
    return [=](Ints index) {
      const auto first = index.begin() + axis;
      const int64_t chosen = values[flatten(indices, {first, indices.size()})];
      index.insert(index.erase(first, first + indices.size()), chosen);
      return index;
    };
  }
  if (rank != data_rank || rank != indices.size()) return {};
  return [=](Ints index) {
    index[axis] = values[flatten(indices, index)];
    return index;
  };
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
    const size_t position = flatten(data.shape, address(index));
    const std::byte* update = updates.at(next++);
    is_ambiguous |= is_written[position] &&
                    std::memcmp(data.at(position), update, element_size(operands.dtype)) != 0;
    is_written[position] = true;
    data.set(position, update);
  });
  return is_ambiguous ? nullptr : operands.result(std::move(data.bytes));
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
