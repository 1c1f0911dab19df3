// The int8 and int4 passes: each weight of a layer is stored as levels, and restored for its use.
#include <algorithm>

#include "grid.hpp"
#include "node.hpp"

namespace opweave::compress {
namespace {

/// Below this, the nodes that restore a weight take more of the file than they save.
constexpr int64_t fewest_elements = 512;
constexpr int64_t shortest_row = 8;

struct Format {
  DType dtype = DType::int8;
  /// 0 for one scale in each row.
  int64_t block = 0;
  bool has_zeros = false;
  int64_t balanced_run = 0;
};

struct ScaleKernel {
  void operator()(const Rows& rows) const {
    choose_scales(grid, rows.count, rows.source<float>(0), rows.result<float>(0),
                  rows.result<int8_t>(1));
  }
  Grid grid;
};

struct LevelKernel {
  void operator()(const Rows& rows) const {
    round_to_levels(grid, rows.count, rows.source<float>(0), rows.source<float>(1),
                    rows.source<int8_t>(2), rows.result<int8_t>(0));
  }
  Grid grid;
};

Value transposed(Value matrix) {
  return matrix.is_none() ? none : onnx::Transpose(matrix, "perm"_a = Ints{1, 0});
}

Value reshaped(Value x, const Shape& shape) { return onnx::Reshape(x, shape, "allowzero"_a = 1); }

/// A matrix of levels, whose rows are the channels. Equal rows in equal formats share their
/// tensors.
class Quantized {
 public:
  Quantized(Value rows, const Format& format) : dtype_(rows.dtype()) {
    const Size count = rows.size(0);
    const int64_t width = rows.size(1).lowest();
    block_ = format.block < width ? format.block : 0;
    const bool is_int8 = format.dtype == DType::int8;
    const Grid grid{.width = width,
                    .block = block_ > 0 ? block_ : width,
                    .lowest = is_int8 ? -127 : -8,
                    .highest = is_int8 ? 127 : 7,
                    .has_zeros = format.has_zeros ? 1 : 0,
                    .has_half_scales = dtype_ == DType::float16 ? 1 : 0,
                    .balanced_run = format.balanced_run};
    const Value wide = rows.to(DType::float32);
    const Shape each = block_ > 0 ? Shape{count, grid.blocks()} : Shape{count};
    const ValueList chosen =
        transform_weights({wide}, {{DType::float32, each, ".scale"}, {format.dtype, each, ".zero"}},
                          ScaleKernel{grid});
    levels_ = transform_weights({wide, chosen[0], chosen[1]}, {{format.dtype, rows.shape()}},
                                LevelKernel{grid})[0];
    // ONNX Runtime restores nothing in bfloat16.
    scales_ = dtype_ == DType::float16 ? chosen[0].to(dtype_) : chosen[0];
    if (format.has_zeros) zeros_ = chosen[1];
  }

  Value rows() const { return restored(levels_, scales_, zeros_, 0); }

  /// Runtimes fuse a product only with weights that are stored the way it takes them.
  Value columns() const {
    if (block_ == 0) return restored(transposed(levels_), scales_, zeros_, 1);
    return restored(transposed(levels_), transposed(scales_), transposed(zeros_), 1);
  }

  /// In the shape of a convolution's weight.
  Value as(const Shape& shape) const {
    if (block_ > 0 || !known_equal(shape[0], levels_.size(0))) return reshaped(rows(), shape);
    return restored(reshaped(levels_, shape), scales_, zeros_, 0);
  }

  /// Only the rows that are picked are restored. Gather takes no 4-bit tensor, but runtimes widen
  /// a constant once, when they load it.
  Value rows_at(Value indices) const {
    const Value flat = reshaped(indices, {indices.numel()});
    const auto picked = [&](Value all) {
      if (all.is_none()) return none;
      return onnx::Gather(all.dtype() == DType::int4 ? all.to(DType::int8) : all, flat);
    };
    Shape shape = indices.shape();
    shape.push_back(levels_.size(1));
    return reshaped(restored(picked(levels_), picked(scales_), picked(zeros_), 0), shape);
  }

 private:
  Value restored(Value levels, Value scales, Value zeros, Axis channels) const {
    if (block_ == 0)
      return onnx::DequantizeLinear(levels, scales, zeros, "axis"_a = channels).to(dtype_);
    return onnx::DequantizeLinear(levels, scales, zeros, "axis"_a = 1 - channels,
                                  "block_size"_a = block_)
        .to(dtype_);
  }

  DType dtype_;
  int64_t block_ = 0;
  Value levels_, scales_, zeros_;
};

/// `width` is how many elements make one channel.
void require_weight(Value weight, Size width) {
  const DType dtype = weight.dtype();
  require(dtype == DType::float32 || is_half(dtype), "it has no weight of 16 or 32 bits");
  require(weight.rank() > 1 && weight.numel().lowest() >= fewest_elements &&
              width.lowest() >= shortest_row,
          "the weight is too small to gain from it");
  const auto found = magnitude(weight);
  require(found && found->is_weight, "it has no stored weight");
  require(found->is_finite && found->largest < 1e18, "the weight is not finite, or nearly so");
}

/// With a channel for each index of all but the last axis.
Value along_last_axis(Value weight, const Format& format) {
  require_weight(weight, weight.size(-1));
  const Size count = product(weight.shape(), 0, weight.rank() - 1);
  return Quantized(reshaped(weight, {count, weight.size(-1)}), format).as(weight.shape());
}

/// The right operand of a product.
Value by_columns(Value weight, const Format& format) {
  const int64_t rank = weight.rank();
  require_weight(weight, weight.size(rank > 1 ? -2 : 0));
  if (rank == 2) return Quantized(transposed(weight), format).columns();
  Ints order = iota(0, rank);
  std::swap(order[rank - 2], order[rank - 1]);
  const auto swapped = [&](Value x) { return onnx::Transpose(x, "perm"_a = order); };
  return swapped(along_last_axis(swapped(weight), format));
}

Value product_of(const Context& ctx, const Format& format) {
  const Value a = ctx.tensor("A");
  Node node(ctx);
  if (a.is_constant()) return node.set("A", along_last_axis(a, format)).emit()[0];
  const Value b = ctx.optional("transB").is(1) ? transposed(ctx.tensor("B")) : ctx.tensor("B");
  return node.set("B", by_columns(b, format)).set("transB", 0).emit()[0];
}

Value convolution(const Context& ctx, const Format& format) {
  constexpr int64_t fewest_for_4_bits = 32;
  const Value weight = ctx.tensor("W");
  const Size width = product(weight.shape(), 1);
  require_weight(weight, width);
  // A depthwise filter saves next to nothing in 4 bits, and has no neighbours to even its errors.
  Format chosen = width.lowest() < fewest_for_4_bits ? Format() : format;
  // Neighbouring pixels are alike, and what an activation gives is mostly positive, so errors that
  // cancel within a filter hardly reach its result.
  const int64_t taps = product(weight.shape(), 2).lowest();
  chosen.balanced_run = taps > 1 ? taps : width.lowest();
  const Quantized stored(reshaped(weight, {weight.size(0), width}), chosen);
  return Node(ctx).set("W", stored.as(weight.shape())).emit()[0];
}

Value lookup(const Context& ctx, const Format& format) {
  const Value table = ctx.tensor("data");
  require(table.rank() == 2 && ctx.axis("axis", table) == 0, "it picks no rows of a table");
  require_weight(table, table.size(1));
  // No sum evens out the errors of a lookup, so it has 8 bits unless a product shares its table.
  const bool is_tied = std::ranges::any_of(users(table), [](const std::string& op) {
    return op == "onnx::Gemm" || op == "onnx::Transpose";
  });
  return Quantized(table, is_tied ? format : Format()).rows_at(ctx.tensor("indices"));
}

Value with_quantized_weights(const Context& ctx, const Format& format) {
  if (ctx.name() == "Gather") return lookup(ctx, format);
  if (ctx.name().starts_with("Conv")) return convolution(ctx, format);
  if (ctx.has("A")) return product_of(ctx, format);
  Node recurrent(ctx);
  bool has_changed = false;
  for (const char* name : {"W", "R"}) {
    const auto stored = attempt([&] { return along_last_axis(ctx.tensor(name), format); });
    if (stored) recurrent.set(name, *stored);
    has_changed |= stored.has_value();
  }
  require(has_changed, "it has no stored weight that is large enough");
  return one_or_list(recurrent.emit());
}

}  // namespace

OPWEAVE_TRANSLATION(store_in_8_bits) {
  return with_quantized_weights(ctx, {.block = ctx.option("block").to_int()});
}

OPWEAVE_TRANSLATION(store_in_4_bits) {
  return with_quantized_weights(
      ctx, {DType::int4, ctx.option("block").to_int(), !ctx.option("symmetric").to_bool()});
}

}  // namespace opweave::compress
