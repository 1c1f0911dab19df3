// MatMulNBits, which multiplies by weights of 4 or 8 bits without restoring them.
#include <algorithm>
#include <opweave/plugin.hpp>

#include "packing.hpp"

using namespace opweave;

namespace {

Value transposed(Value matrix) { return onnx::Transpose(matrix, "perm"_a = Ints{1, 0}); }

/// `given` levels share a scale, or with 0 a whole row. The kernel rounds its input by the same
/// blocks, and in longer ones a single large value costs the others their digits.
int64_t kernel_block(int64_t given) {
  require(given == 0 || (given >= 16 && given <= 256 && (given & (given - 1)) == 0),
          "the kernel takes blocks of 16, 32, 64, 128 or 256");
  return given > 0 ? given : 32;
}

struct PackKernel {
  void operator()(const Rows& rows) const {
    pack_rows(packing, rows.count, rows.source<int8_t>(0), rows.result<uint8_t>(0));
  }
  Packing packing;
};

/// Each row of signed levels as unsigned ones, in bytes of the shape `row`.
Value packed(Value levels, Shape row) {
  const Packing packing{levels.numel().lowest() / levels.size(0).lowest(), product(row).lowest(),
                        bit_width(levels.dtype())};
  row.insert(row.begin(), levels.size(0));
  return transform_weights({levels}, {{DType::uint8, row}}, PackKernel{packing})[0];
}

Value packed_blocks(Value rows, int64_t block) {
  return packed(rows, {ceil_divide(rows.size(1), block), block * bit_width(rows.dtype()) / 8});
}

template <class T>
struct RepeatKernel {
  void operator()(const Rows& rows) const {
    for (int64_t i = 0; i < rows.count; ++i)
      std::fill_n(rows.result<T>(0) + (i * times), times, rows.source<T>(0)[i]);
  }
  int64_t times;
};

/// [channels, blocks], from [blocks, channels] or from one value for each channel.
Value for_each_block(Value given, int64_t blocks) {
  if (given.rank() == 2) return transposed(given);
  const std::vector<NewWeight> result = {{given.dtype(), {given.size(0), blocks}}};
  const int bits = bit_width(given.dtype());
  if (bits == 32) return transform_weights({given}, result, RepeatKernel<uint32_t>{blocks})[0];
  if (bits == 16) return transform_weights({given}, result, RepeatKernel<uint16_t>{blocks})[0];
  return transform_weights({given}, result, RepeatKernel<uint8_t>{blocks})[0];
}

}  // namespace

OPWEAVE_TRANSLATION(product_of_few_bits) {
  const Value x = ctx.tensor("x");
  const Value rows = transposed(ctx.tensor("levels"));
  const Value scale = ctx.tensor("scale");
  const int bits = bit_width(rows.dtype());
  const int64_t given = ctx.integer("block");
  require(x.dtype() == DType::float32 || x.dtype() == DType::float16,
          "the kernel takes float32 and float16");
  require(x.rank() > 1 && rows.numel().lowest() > 0, "the kernel takes matrices");
  require(ctx.axis("axis", rows) == (given > 0 ? 0 : 1) && scale.rank() == (given > 0 ? 2 : 1) &&
              known_equal(scale.size(-1), rows.size(0)),
          "the kernel takes a scale for each column, or for each block of one");
  // These are marks of a model that was quantised in PyTorch, whose results must stay as they are.
  require(!producer(x, "onnx::DequantizeLinear") && (bits == 4 || !ctx.has("zero")),
          "the runtime has other kernels for a quantised model");
  const int64_t width = rows.size(1).lowest();
  const int64_t block = kernel_block(given);
  const int64_t blocks = (width + block - 1) / block;
  const Value zeros = ctx.has("zero") ? packed(for_each_block(ctx.tensor("zero"), blocks),
                                               {ceil_divide(blocks * bits, 8)})
                                      : none;
  Shape shape = x.shape();
  shape.back() = rows.size(0);
  // Level 4 rounds each block of `x` to 8 bits, as the runtime does when it fuses the standard
  // form.
  const Value y =
      Op("com.microsoft::MatMulNBits")(x, packed_blocks(rows, block), for_each_block(scale, blocks),
                                       zeros, "K"_a = width, "N"_a = rows.size(0), "bits"_a = bits,
                                       "block_size"_a = block, "accuracy_level"_a = 4)
          .with_type(x.dtype(), shape);
  return ctx.has("bias") ? onnx::Add(y, ctx.tensor("bias")) : y;
}

OPWEAVE_TRANSLATION(rows_of_few_bits) {
  const Value table = ctx.tensor("levels");
  const Value indices = ctx.tensor("indices");
  require(indices.rank() == 1 && table.is_constant() && table.numel().lowest() > 0 &&
              std::ranges::count(users(table), "onnx::Transpose") > 0,
          "no product shares the table");
  const int64_t width = table.size(1).lowest();
  const int64_t block = kernel_block(ctx.integer("block"));
  Value levels = onnx::Gather(packed_blocks(table, block), indices).to(DType::int32);
  if (table.dtype() == DType::int4) {
    const Value bytes = onnx::Unsqueeze(levels, {3});
    levels = onnx::Concat({onnx::Mod(bytes, 16), onnx::Div(bytes, 16)}, "axis"_a = 3);
  }
  levels = onnx::Reshape(levels, Shape{indices.size(0), ceil_divide(width, block) * block},
                         "allowzero"_a = 1);
  levels = onnx::Sub(onnx::Slice(levels, {0}, {width}, {1}), 1 << (bit_width(table.dtype()) - 1));
  return onnx::DequantizeLinear(levels.to(DType::int8), ctx.tensor("scale"), ctx.optional("zero"),
                                "axis"_a = ctx.integer("axis"),
                                "block_size"_a = ctx.integer("block"));
}
