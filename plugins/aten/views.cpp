// Views that keep every element: reshaping, reordering axes and broadcasting.
#include "layout.hpp"

using namespace opweave;
using namespace opweave::layout;

OPWEAVE_TRANSLATION(reshape) {
  return reshape(ctx.tensor("self"), ctx.argument(size_t{1}).to_sizes());
}

OPWEAVE_TRANSLATION(reshape_from_tensor) {
  const Value sizes = ctx.tensor("shape");
  const int64_t rank = sizes.size(0).require_static("the length of 'shape'");
  Shape shape;
  for (Axis axis = 0; axis < rank; ++axis) {
    shape.push_back(aten::select(sizes, 0, axis).item().to_size());
  }
  return reshape(ctx.tensor("self"), shape);
}

OPWEAVE_TRANSLATION(flatten) {
  const Value x = at_least_1d(ctx.tensor("self"));
  const Axis begin = ctx.axis("start_dim", x);
  const Axis end = ctx.axis("end_dim", x) + 1;
  return reshape(x, spliced(x.shape(), begin, end, {product(x.shape(), begin, end)}));
}

OPWEAVE_TRANSLATION(unflatten) {
  const Value x = ctx.tensor("self");
  const Axis axis = ctx.axis("dim", x);
  Shape sizes = ctx.sizes("sizes");
  // Reshape cannot infer a -1 when another axis of the tensor is empty.
  for (Size& size : sizes) {
    if (size.is(-1)) size = x.size(axis) / -product(sizes);
  }
  return reshape(x, spliced(x.shape(), axis, axis + 1, sizes));
}

OPWEAVE_TRANSLATION(squeeze) {
  const Value x = ctx.tensor("self");
  if (x.rank() == 0) return x;
  Ints axes;
  for (const Axis axis : ctx.has("dim") ? ctx.axes("dim", x) : iota(0, x.rank())) {
    const Size size = x.size(axis);
    if (size.is(1)) {
      axes.push_back(axis);
    } else {
      assuming(none, size != 1,
               "squeeze would drop axis " + std::to_string(axis) +
                   " there, and a model's ranks are fixed; name only static axes in it");
    }
  }
  return axes.empty() ? x : onnx::Squeeze(x, axes);
}

OPWEAVE_TRANSLATION(unsqueeze) {
  const Value x = ctx.tensor("self");
  const int64_t dim = ctx.integer("dim");
  return onnx::Unsqueeze(x, {dim < 0 ? dim + x.rank() + 1 : dim});
}

OPWEAVE_TRANSLATION(atleast_nd) {
  const int64_t rank = ctx.name() == "atleast_1d" ? 1 : ctx.name() == "atleast_2d" ? 2 : 3;
  const auto raise = [rank](Value x) {
    if (x.rank() >= rank) return x;
    Shape shape = x.shape();
    while (std::ssize(shape) < (rank == 1 ? 1 : 2)) shape.insert(shape.begin(), 1);
    shape.resize(rank, 1);
    return aten::reshape(x, shape);
  };
  if (ctx.has("self")) return raise(ctx.tensor("self"));
  ValueList tensors = ctx.list("tensors");
  for (Value& tensor : tensors) tensor = raise(tensor);
  return tensors;
}

OPWEAVE_TRANSLATION(permute) {
  const Value x = ctx.tensor("self");
  return permute(x, ctx.axes("dims", x));
}

OPWEAVE_TRANSLATION(unpermute) {
  const Value x = ctx.tensor("self");
  return permute(x, inverse_order(ctx.axes("dims", x)));
}

OPWEAVE_TRANSLATION(transpose) {
  const Value x = ctx.tensor("self");
  if (x.rank() < 2) return x;
  Ints order = iota(0, x.rank());
  std::swap(order[ctx.axis("dim0", x)], order[ctx.axis("dim1", x)]);
  return permute(x, order);
}

OPWEAVE_TRANSLATION(reverse_axes) {
  const Value x = ctx.tensor("self");
  const Ints axes = iota(0, x.rank());
  return permute(x, Ints(axes.rbegin(), axes.rend()));
}

OPWEAVE_TRANSLATION(movedim) {
  const Value x = ctx.tensor("self");
  if (x.rank() < 2) return x;
  const Ints source = ctx.axes("source", x);
  const Ints destination = ctx.axes("destination", x);
  require(source.size() == destination.size(), "'source' and 'destination' differ in length");
  const Ints from = joined(source, other_axes(x.rank(), source));
  const Ints to = joined(destination, other_axes(x.rank(), destination));
  Ints order(x.rank());
  for (size_t i = 0; i < order.size(); ++i) order[to[i]] = from[i];
  return permute(x, order);
}

OPWEAVE_TRANSLATION(expand) {
  const Value x = ctx.tensor("self");
  Shape shape = ctx.sizes("size");
  const int64_t added = std::ssize(shape) - x.rank();
  require(added >= 0, "'size' has fewer axes than 'self'");
  for (Axis axis = 0; axis < x.rank(); ++axis) {
    Size& size = shape[added + axis];
    // Unlike a size, a number that is given at run time may be the -1 that keeps an axis.
    if (size.is(-1) || size.lowest() == INT64_MIN) size = wrap_index(size, x.size(axis) + 1);
  }
  return expand(x, shape);
}

OPWEAVE_TRANSLATION(broadcast_tensors) {
  ValueList tensors = ctx.list("tensors");
  const Shape shape = broadcast_shape(tensors);
  for (Value& tensor : tensors) tensor = aten::expand(tensor, shape);
  return tensors;
}

OPWEAVE_TRANSLATION(meshgrid) {
  ValueList tensors = ctx.list("tensors");
  Ints axes = iota(0, std::ssize(tensors));
  if (ctx.has("indexing") && ctx.string("indexing") == "xy" && axes.size() > 1) {
    std::swap(axes[0], axes[1]);
  }
  Shape shape(tensors.size());
  for (size_t i = 0; i < tensors.size(); ++i) shape[axes[i]] = tensors[i].numel();
  for (size_t i = 0; i < tensors.size(); ++i) {
    const Shape line = with_size(Shape(shape.size(), 1), axes[i], shape[axes[i]]);
    tensors[i] = aten::expand(aten::reshape(tensors[i], line), shape);
  }
  return tensors;
}

// The axes of `self` that sum_to_size adds up.
static Ints summed_axes(const Context& ctx) {
  const Value x = ctx.tensor("self");
  const Shape shape = ctx.sizes("size");
  const int64_t dropped = x.rank() - std::ssize(shape);
  Ints axes = iota(0, dropped);
  for (Axis axis = dropped; axis < x.rank(); ++axis) {
    const Size size = shape[axis - dropped];
    if (known_equal(size, x.size(axis))) continue;
    require(size.is(1), "each of 'size' must be known to be 1 or the size of 'self'");
    axes.push_back(axis);
  }
  return axes;
}

OPWEAVE_TRANSLATION(sums_nothing) { return summed_axes(ctx).empty(); }

OPWEAVE_TRANSLATION(sum_to_size) {
  const Value x = ctx.tensor("self");
  // PyTorch sums to rank 0 even from rank 0, which widens integers.
  if (ctx.sizes("size").empty()) return aten::sum(x);
  const Ints axes = summed_axes(ctx);
  return axes.empty() ? x : aten::reshape(aten::sum(x, axes, true), ctx.sizes("size"));
}
