// The axes that a reduction runs over.
#pragma once

#include "numeric.hpp"

namespace opweave::numeric {

class Reduction {
 public:
  /// No `dims` means all of them.
  Reduction(Value x, const Ints& dims, bool keepdim)
      : shape_(x.shape()), reduced_(shape_.size(), dims.empty()), keepdim_(keepdim) {
    if (shape_.empty()) return;
    for (const int64_t dim : dims) reduced_[x.axis(dim)] = true;
  }
  /// From the op's `dim` and `keepdim`, where it has them.
  Reduction(const Context& ctx, Value x)
      : Reduction(x, ctx.has("dim") ? ctx.axes("dim", x) : Ints{},
                  ctx.has("keepdim") && ctx.boolean("keepdim")) {}

  Reduction keeping_dims() const {
    Reduction other = *this;
    other.keepdim_ = true;
    return other;
  }

  Ints axes() const {
    Ints axes;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (reduced_[axis]) axes.push_back(static_cast<Axis>(axis));
    }
    return axes;
  }
  /// How many elements go into each result.
  Size count() const {
    Size count = 1;
    for (const Axis axis : axes()) count = count * shape_[axis];
    return count;
  }
  bool may_be_empty() const { return count().lowest() <= 0; }
  Shape result_shape() const {
    Shape shape;
    for (size_t axis = 0; axis < shape_.size(); ++axis) {
      if (!reduced_[axis] || keepdim_) shape.push_back(reduced_[axis] ? Size(1) : shape_[axis]);
    }
    return shape;
  }

  /// Applies one of ONNX's Reduce ops that leaves a lone element as it is.
  Value apply(const Op& op, Value x) const { return shape_.empty() ? x : node(op, x); }
  /// Applies any of them.
  Value node(const Op& op, Value x) const {
    const Arg keepdims = "keepdims"_a = keepdim_ ? 1 : 0;
    return axes().size() == shape_.size() ? op(x, keepdims) : op(x, axes(), keepdims);
  }

  Value sum(Value x) const { return apply(onnx::ReduceSum, x); }
  Value mean(Value x) const {
    // ONNX leaves the mean of nothing undefined, where PyTorch gives NaN.
    if (may_be_empty()) return (sum(widen(x)) / count()).to(x.dtype());
    return apply(onnx::ReduceMean, x);
  }
  Value any(Value mask) const {
    // ONNX Runtime refuses to reduce no bools.
    return may_be_empty() ? sum(mask.to(DType::int64)) > 0 : apply(onnx::ReduceMax, mask);
  }
  Value all(Value mask) const {
    return may_be_empty() ? ~any(~mask) : apply(onnx::ReduceMin, mask);
  }
  /// The greatest or the least element; NaN if there is one.
  Value extreme(Value x, bool greatest) const {
    const Value found = apply(greatest ? onnx::ReduceMax : onnx::ReduceMin, x);
    if (!may_hold_nan(x) || count().is(1)) return found;
    // ReduceMax may skip NaN. The sum of magnitudes does not, and is otherwise never the smaller.
    return onnx::Min(found, node(onnx::ReduceL1, x));
  }

 private:
  Shape shape_;
  std::vector<bool> reduced_;
  bool keepdim_;
};

}  // namespace opweave::numeric
