// Normalisations from means and quotients, in the forms that runtimes recognise and fuse again.
#include <algorithm>
#include <cmath>

#include "node.hpp"

namespace opweave::compat {
namespace {

Value widened(Value x) { return x.to(accumulator(x.dtype())); }
Value mean_square(Value x, const Ints& axes) { return onnx::ReduceMean(onnx::Pow(x, 2), axes); }

/// `sqrt(mean(x ** 2) + epsilon)`.
Value root_mean_square(Value x, const Ints& axes, double epsilon) {
  if (x.dtype() != DType::float16) return Sqrt(Add(mean_square(x, axes), epsilon));
  // Squares overflow from 256 on and vanish below 2e-4, so they are taken in units of about 16
  // times the mean magnitude.
  const double floor = std::max(std::sqrt(epsilon), 0x1p-24);
  const Value unit = Add(onnx::ReduceMean(Abs(x), axes), floor);
  const auto in_units = [&](Value each) { return Mul(Div(each, unit), 1.0 / 16); };
  const Value least = in_units(Value(floor).to(x.dtype()));
  return Mul(Mul(Sqrt(Add(mean_square(in_units(x), axes), Mul(least, least))), 16), unit);
}

struct Standardised {
  Value values;
  Value mean;
  Value variance;
  Value deviation;
};

Standardised standardise(const Context& ctx, Value x, const Ints& axes) {
  const Value mean = onnx::ReduceMean(x, axes);
  const Value centred = Sub(x, mean);
  const Value variance = mean_square(centred, axes);
  const Value deviation = root_mean_square(centred, axes, ctx.floating("epsilon"));
  return {Div(centred, deviation), mean, variance, deviation};
}

Value per_channel(Value vector, Value x) { return column(vector.to(x.dtype()), x.rank() - 2); }

Value scale_channels(Value x, Value scale, Value bias) {
  return Add(Mul(x, per_channel(scale, x)), per_channel(bias, x));
}

}  // namespace

OPWEAVE_TRANSLATION(layer_norm_from_means) {
  const Value x = ctx.tensor("X");
  const Standardised parts = standardise(ctx, widened(x), iota(ctx.axis("axis", x), x.rank()));
  Value y = Mul(parts.values, widened(ctx.tensor("Scale")));
  if (ctx.has("B")) y = Add(y, widened(ctx.tensor("B")));
  if (ctx.result_count() <= 1) return y.to(x.dtype());
  const auto stash = static_cast<DType>(ctx.integer("stash_type"));
  return awaited(ctx, {y.to(x.dtype()), parts.mean.to(stash), Div(1, parts.deviation).to(stash)});
}

OPWEAVE_TRANSLATION(rms_norm_from_means) {
  const Value x = widened(ctx.tensor("X"));
  const Value scale = ctx.tensor("scale");
  const Ints axes = iota(ctx.axis("axis", x), x.rank());
  return Mul(Div(x, root_mean_square(x, axes, ctx.floating("epsilon"))).to(scale.dtype()), scale);
}

OPWEAVE_TRANSLATION(group_norm_as_instance_norm) {
  const Value x = widened(ctx.tensor("X"));
  const int64_t groups = ctx.integer("num_groups");
  const Value grouped = reshape(x, {x.size(0), groups, x.size(1) / groups * product(x.shape(), 2)});
  const auto constant = [&](int64_t number) { return Value(Ints(groups, number)).to(x.dtype()); };
  const Value y = onnx::InstanceNormalization(grouped, constant(1), constant(0),
                                              "epsilon"_a = ctx.floating("epsilon"));
  return scale_channels(reshape(y, x.shape()), ctx.tensor("scale"), ctx.tensor("bias"))
      .to(ctx.tensor("X").dtype());
}

OPWEAVE_TRANSLATION(instance_norm_from_means) {
  const Value x = ctx.tensor("input");
  const Value y = standardise(ctx, widened(x), iota(2, x.rank())).values;
  return scale_channels(y, ctx.tensor("scale"), ctx.tensor("B")).to(x.dtype());
}

OPWEAVE_TRANSLATION(batch_norm_from_means) {
  const DType dtype = ctx.tensor("X").dtype();
  const Value x = widened(ctx.tensor("X"));
  const auto affine = [&](Value y) {
    return scale_channels(y, ctx.tensor("scale"), ctx.tensor("B")).to(dtype);
  };
  if (!ctx.boolean("training_mode")) {
    const Value variance = per_channel(ctx.tensor("input_var"), x);
    const Value centred = Sub(x, per_channel(ctx.tensor("input_mean"), x));
    return affine(Div(centred, Sqrt(Add(variance, ctx.floating("epsilon")))));
  }
  Ints axes = iota(1, x.rank());
  axes[0] = 0;
  const Standardised parts = standardise(ctx, x, axes);
  const double momentum = ctx.floating("momentum");
  const auto running = [&](Value before, Value now) {
    return Add(Mul(before, momentum), Mul(squeeze(now, axes).to(before.dtype()), 1 - momentum));
  };
  return awaited(ctx, {affine(parts.values), running(ctx.tensor("input_mean"), parts.mean),
                       running(ctx.tensor("input_var"), parts.variance)});
}

OPWEAVE_TRANSLATION(lp_norm_from_sums) {
  const Value x = ctx.tensor("input");
  const Op reduce = ctx.integer("p") == 1 ? onnx::ReduceL1 : onnx::ReduceL2;
  const Value norm = reduce(x, Ints{ctx.axis("axis", x)});
  return Div(x, Where(Equal(norm, 0), 1, norm));
}

}  // namespace opweave::compat
