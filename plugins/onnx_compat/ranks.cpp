// Nodes on tensors of fewer axes. A row is not told the target's highest rank: it merges all that
// it can, and what it emits is declined if that is not enough.
#include <algorithm>

#include "node.hpp"

namespace opweave::compat {
namespace {

/// Where each run of neighbouring axes starts, and at last where they all end.
using Runs = Ints;

template <class Joins>
Runs find_runs(int64_t rank, const Joins& joins_last) {
  Runs runs;
  for (const Axis axis : iota(0, rank)) {
    if (axis == 0 || !joins_last(axis)) runs.push_back(axis);
  }
  runs.push_back(rank);
  return runs;
}

Shape merged(const Shape& shape, const Runs& runs) {
  Shape sizes;
  for (size_t i = 0; i + 1 < runs.size(); ++i)
    sizes.push_back(product(shape, runs[i], runs[i + 1]));
  return sizes;
}

Shape with_rank(Shape shape, size_t rank) {
  if (shape.size() < rank) shape.insert(shape.begin(), rank - shape.size(), 1);
  return shape;
}

/// [all before the axis, the axis, all after it]. An axis at either end has one neighbour.
class Around {
 public:
  Around(Value x, Axis axis) : shape_(x.shape()), own_(axis) {
    runs_ = find_runs(x.rank(), [&](Axis each) { return each != axis && each != axis + 1; });
  }
  Axis axis() const { return own_ > 0 ? 1 : 0; }
  Value merge(Value x) const { return reshape(x, merged(x.shape(), runs_)); }
  Value restore(Value y) const { return restore(y, {y.size(axis())}); }
  /// With these sizes in the place of the axis.
  Value restore(Value y, const Shape& sizes) const {
    Shape shape = shape_;
    shape.insert(shape.erase(shape.begin() + own_), sizes.begin(), sizes.end());
    return reshape(y, shape);
  }

 private:
  Shape shape_;
  Axis own_;
  Runs runs_;
};

Value expanded(Value x, const Shape& shape) {
  x = reshape(x, with_rank(x.shape(), shape.size()));
  for (const Axis axis : iota(0, x.rank())) {
    if (known_equal(x.size(axis), shape[axis])) continue;
    const Around around(x, axis);
    Shape wanted(around.merge(x).rank(), 1);
    wanted[around.axis()] = shape[axis];
    x = around.restore(Expand(around.merge(x), wanted), {shape[axis]});
  }
  return x;
}

/// The runs of axes of `whole` along which each of `shapes` is either whole or broadcast. An axis
/// of size 1 joins any run.
Runs runs_broadcast_alike(const std::vector<Shape>& shapes, const Shape& whole) {
  const auto kind_of = [&](Axis axis) {
    std::string kind;
    for (const Shape& shape : shapes) {
      kind += shape[axis].is(1) ? '1' : 'n';
      // Its size may be 1 at run time.
      if (!shape[axis].is(1) && !known_equal(shape[axis], whole[axis]))
        kind += std::to_string(axis);
    }
    return kind;
  };
  std::string last = whole.empty() || whole[0].is(1) ? "" : kind_of(0);
  return find_runs(std::ssize(whole), [&](Axis axis) {
    if (whole[axis].is(1)) return true;
    const std::string before = std::exchange(last, kind_of(axis));
    return before.empty() || before == last;
  });
}

/// The node's inputs, with each tensor among them changed.
template <class Change>
Node with_tensors(const Context& ctx, const Change& change) {
  Node node(ctx);
  const std::vector<Arg> arguments = ctx.arguments();
  for (size_t i = 0; i < arguments.size() && arguments[i].name == nullptr; ++i) {
    const Value input = arguments[i].value;
    if (input.is_none()) continue;
    ValueList items = input.is_list() ? input.items() : ValueList{input};
    for (Value& item : items) item = change(item);
    node.set(std::string(ctx.argument_name(i)).c_str(), input.is_list() ? Value(items) : items[0]);
  }
  return node;
}

/// The same permutation of runs of axes that stay together, with those of size 1 left out.
struct Permutation {
  Permutation(Value x, const Ints& given) {
    Ints kept;
    for (const Axis axis : iota(0, x.rank())) {
      result.push_back(x.size(given[axis]));
      if (!x.size(axis).is(1)) kept.push_back(axis);
    }
    Ints moved = given;
    std::erase_if(moved, [&](Axis axis) { return !contains(kept, axis); });
    const auto place = [&](int64_t i) { return std::ranges::find(moved, kept[i]) - moved.begin(); };
    const Runs runs =
        find_runs(std::ssize(kept), [&](int64_t i) { return place(i) == place(i - 1) + 1; });
    Shape kept_sizes;
    for (const Axis axis : kept) kept_sizes.push_back(x.size(axis));
    sizes = merged(kept_sizes, runs);
    order = iota(0, std::ssize(sizes));
    std::ranges::sort(order, {}, [&](int64_t run) { return place(runs[run]); });
  }

  Shape sizes, result;
  Ints order;
};

Permutation permutation_of(const Context& ctx) {
  Ints order = iota(0, ctx.tensor("data").rank());
  std::ranges::reverse(order);
  return {ctx.tensor("data"), ctx.has("perm") ? ctx.integers("perm") : order};
}

/// From [before, a, b, after] to [before, b, a, after], of which the last two may be merged.
Value swap_middle_axes(Value x, Size before, Size a, Size b, Size after) {
  if (after.is(1)) return transpose(reshape(x, {before, a, b}), {0, 2, 1});
  if (before.is(1)) return transpose(reshape(x, {a, b, after}), {1, 0, 2});
  const auto at_once = [&] { return transpose(reshape(x, {before, a, b, after}), {0, 2, 1, 3}); };
  if (const auto swapped = attempt(at_once)) return *swapped;
  const Value turned = transpose(reshape(x, {before, a, b * after}), {0, 2, 1});
  return transpose(reshape(turned, {before * b, after, a}), {0, 2, 1});
}

}  // namespace

OPWEAVE_TRANSLATION(elementwise_in_fewer_axes) {
  ValueList operands;
  with_tensors(ctx, [&](Value x) { return operands.emplace_back(x); });
  const Shape whole = broadcast_shape(operands);
  std::vector<Shape> shapes;
  for (const Value x : operands) shapes.push_back(with_rank(x.shape(), whole.size()));
  const Runs runs = runs_broadcast_alike(shapes, whole);
  const auto merge = [&](Value x) {
    return x.rank() == 0 ? x : reshape(x, merged(with_rank(x.shape(), whole.size()), runs));
  };
  if (runs.size() <= whole.size()) {
    if (const auto y = attempt([&] { return with_tensors(ctx, merge).emit(); }))
      return reshape(*y, whole);
  }
  require(whole.size() > 1, "no axes are left to merge");
  const auto flat = [&](Value x) {
    return x.rank() == 0 ? x : reshape(expanded(x, whole), {product(whole)});
  };
  return reshape(with_tensors(ctx, flat).emit(), whole);
}

OPWEAVE_TRANSLATION(around_one_axis) {
  const Value first = ctx.argument(size_t{0});
  const Value x = first.is_list() ? first[0] : first;
  const bool has_axis_input = ctx.name().starts_with("Cum");
  const Axis axis = x.axis(has_axis_input ? constants_in(ctx.tensor("axis"), "the axis")[0].to_int()
                                          : ctx.integer("axis"));
  for (const Axis other : ctx.has("indices") ? iota(0, x.rank()) : Ints{}) {
    require(other == axis || known_equal(ctx.tensor("indices").size(other), x.size(other)),
            "the indices must span all other axes");
  }
  const Around around(x, axis);
  Node node =
      with_tensors(ctx, [&](Value each) { return each.rank() > 1 ? around.merge(each) : each; });
  const Value result = node.set("axis", around.axis()).emit();
  if (ctx.optional("keepdims").is(0)) return around.restore(result, {});
  ValueList results = result.is_list() ? result.items() : ValueList{result};
  for (Value& each : results) each = around.restore(each);
  return awaited(ctx, results);
}

OPWEAVE_TRANSLATION(reduce_in_fewer_axes) {
  const Value x = ctx.tensor("data");
  Ints axes = axes_in(ctx.optional("axes"), x.rank());
  require(!axes.empty(), "it reduces no axis");
  std::ranges::sort(axes);
  Shape shape;
  for (const Axis axis : iota(0, x.rank())) {
    if (!contains(axes, axis) || ctx.boolean("keepdims"))
      shape.push_back(contains(axes, axis) ? 1 : x.size(axis));
  }
  const Runs runs = find_runs(
      x.rank(), [&](Axis axis) { return contains(axes, axis) == contains(axes, axis - 1); });
  Ints reduced;
  for (size_t run = 0; run + 1 < runs.size(); ++run) {
    if (contains(axes, runs[run])) reduced.push_back(static_cast<int64_t>(run));
  }
  const auto reduce = [&](Value data, const Ints& along) {
    return reshape(Node(ctx).set("data", data).set("axes", along).emit(), shape);
  };
  if (std::ssize(runs) <= x.rank()) {
    if (const auto y =
            attempt([&] { return reduce(reshape(x, merged(x.shape(), runs)), reduced); }))
      return *y;
  }
  const Value moved = flatten_to_end(x, axes);
  return reduce(reshape(moved, {product(moved.shape(), 0, moved.rank() - 1), moved.size(-1)}), {1});
}

OPWEAVE_TRANSLATION(norm_of_rows) {
  const Value x = ctx.tensor("X");
  const Axis axis = ctx.axis("axis", x);
  const Size width = product(x.shape(), axis);
  const auto merge = [&](Value each) {
    if (each.rank() == x.rank() && known_equal(each.numel(), x.numel()))
      return reshape(each, {product(x.shape(), 0, axis), width});
    require(each.rank() == x.rank() - axis && known_equal(each.numel(), width),
            "the scale and the bias must span the axes that are normalised");
    return reshape(each, {width});
  };
  require(ctx.result_count() <= 1, "the statistics are not reshaped");
  return reshape(with_tensors(ctx, merge).set("axis", -1).emit(), x.shape());
}

OPWEAVE_TRANSLATION(fill_one_axis) {
  const Shape shape = sizes_in(ctx.tensor("input"));
  return reshape(Node(ctx).set("input", Shape{product(shape)}).emit(), shape);
}

OPWEAVE_TRANSLATION(expand_by_runs) {
  const Value x = ctx.tensor("input");
  Shape whole = with_rank(sizes_in(ctx.tensor("shape")), x.rank());
  const Shape own = with_rank(x.shape(), whole.size());
  for (size_t axis = 0; axis < whole.size(); ++axis) {
    require(own[axis].is(1) || whole[axis].is(1) || known_equal(own[axis], whole[axis]),
            "it must be known which axes grow");
    if (whole[axis].is(1)) whole[axis] = own[axis];
  }
  const Runs runs = runs_broadcast_alike({own}, whole);
  const auto at_once = [&] { return Expand(reshape(x, merged(own, runs)), merged(whole, runs)); };
  const auto y = runs.size() <= whole.size() ? attempt(at_once) : std::nullopt;
  return y ? reshape(*y, whole) : expanded(x, whole);
}

OPWEAVE_TRANSLATION(gather_in_fewer_axes) {
  const Value x = ctx.tensor("data");
  const Value indices = ctx.tensor("indices");
  const Around around(x, ctx.axis("axis", x));
  const Value flat = indices.rank() > 1 ? reshape(indices, {indices.numel()}) : indices;
  return around.restore(gather(around.merge(x), flat, around.axis()), indices.shape());
}

OPWEAVE_TRANSLATION(gather_nd_of_one_list) {
  const Value x = ctx.tensor("data");
  const Value indices = ctx.tensor("indices");
  require(indices.rank() > 2, "no axes of the indices are left to merge");
  Shape shape = indices.shape();
  shape.pop_back();
  const Value y = onnx::GatherND(x, reshape(indices, {product(shape), indices.size(-1)}));
  for (const Axis axis : iota(1, y.rank())) shape.push_back(y.size(axis));
  return reshape(y, shape);
}

OPWEAVE_TRANSLATION(matmul_of_one_batch) {
  const Value a = ctx.tensor("A");
  const Value b = ctx.tensor("B");
  require(a.rank() > 1, "the left operand is a vector");
  if (b.rank() <= 2) {
    Shape shape = a.shape();
    shape.pop_back();
    const Value y = MatMul(reshape(a, {product(shape), a.size(-1)}), b);
    if (b.rank() == 2) shape.push_back(b.size(1));
    return reshape(y, shape);
  }
  const auto rank = static_cast<size_t>(std::max(a.rank(), b.rank()));
  Shape batch = with_rank(a.shape(), rank);
  batch.resize(rank - 2);
  for (size_t axis = 0; axis < batch.size(); ++axis) {
    const Size other = with_rank(b.shape(), rank)[axis];
    require(batch[axis].is(1) || other.is(1) || known_equal(batch[axis], other),
            "it must be known which axes are broadcast");
    if (batch[axis].is(1)) batch[axis] = other;
  }
  const auto with_matrix = [&](Size rows, Size columns) {
    Shape shape = batch;
    shape.insert(shape.end(), {rows, columns});
    return shape;
  };
  const auto stacked = [&](Value x) {
    if (x.rank() == 2) return x;
    return reshape(expanded(x, with_matrix(x.size(-2), x.size(-1))),
                   {product(batch), x.size(-2), x.size(-1)});
  };
  return reshape(MatMul(stacked(a), stacked(b)), with_matrix(a.size(-2), b.size(-1)));
}

OPWEAVE_TRANSLATION(axis_by_axis) {
  Value x = ctx.argument(size_t{0});
  const auto part = [&](const char* name, size_t i) { return sizes_in(ctx.tensor(name))[i]; };
  const Ints axes = ctx.name() == "Slice" && !ctx.has("axes")
                        ? iota(0, std::ssize(sizes_in(ctx.tensor("starts"))))
                        : axes_in(ctx.optional("axes"), x.rank());
  for (size_t i = 0; i < axes.size(); ++i) {
    const Around around(x, axes[i]);
    const Value rows = around.merge(x);
    if (ctx.name() == "Slice") {
      x = onnx::Slice(rows, Shape{part("starts", i)}, Shape{part("ends", i)}, Ints{around.axis()},
                      ctx.has("steps") ? Value(Shape{part("steps", i)}) : none);
    } else if (ctx.name() == "Tile") {
      Shape repeats(rows.rank(), 1);
      repeats[around.axis()] = part("repeats", i);
      x = onnx::Tile(rows, repeats);
    } else {
      Shape pads(2 * rows.rank(), 0);
      pads[around.axis()] = part("pads", i);
      pads[around.axis() + rows.rank()] = part("pads", i + axes.size());
      x = onnx::Pad(rows, pads, ctx.optional("constant_value"), "mode"_a = ctx.string("mode"));
    }
    x = around.restore(x);
  }
  return x;
}

OPWEAVE_TRANSLATION(transpose_runs) {
  const Value x = ctx.tensor("data");
  const Permutation plan = permutation_of(ctx);
  require(std::ssize(plan.sizes) < x.rank(), "no axes stay together");
  return reshape(transpose(reshape(x, plan.sizes), plan.order), plan.result);
}

// Each step brings the axis that is due next to its place.
OPWEAVE_TRANSLATION(transpose_in_steps) {
  Value x = ctx.tensor("data");
  require(x.rank() > 3, "no axes are left to merge");
  const Permutation plan = permutation_of(ctx);
  Shape sizes = plan.sizes;
  Ints present = iota(0, std::ssize(sizes));
  for (size_t to = 0; to < present.size(); ++to) {
    const size_t from = std::ranges::find(present, plan.order[to]) - present.begin();
    if (from == to) continue;
    x = swap_middle_axes(x, product(sizes, 0, to), product(sizes, to, from), sizes[from],
                         product(sizes, from + 1));
    const auto bring_forward = [&](auto& all) {
      std::rotate(all.begin() + to, all.begin() + from, all.begin() + from + 1);
    };
    bring_forward(sizes);
    bring_forward(present);
  }
  return reshape(x, plan.result);
}

}  // namespace opweave::compat
