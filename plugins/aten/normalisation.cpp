// Batch, instance, group, layer and RMS normalisation.
#include <cfloat>

#include "spatial.hpp"

using namespace opweave;
using namespace opweave::spatial;

namespace {

Value widened(Value x) { return !x.is_none() && is_half(x.dtype()) ? x.to(DType::float32) : x; }

/// ONNX's nodes hold epsilon as a float32 attribute, which is too coarse beside float64.
bool fits_node(Value x, Value eps) {
  return x.dtype() != DType::float64 && eps.is_constant() && !x.numel().is(0);
}

/// The dtype to compute in: float32 where 16-bit inputs meet float32 parameters.
DType working_dtype(const Context& ctx) {
  return result_type({ctx.tensor("input"), ctx.optional("weight"), ctx.optional("bias"),
                      ctx.optional("running_mean"), ctx.optional("running_var")});
}

Value parameter_or(const Context& ctx, const char* name, int fill, const Shape& shape) {
  const DType dtype = working_dtype(ctx);
  return ctx.has(name) ? ctx.tensor(name).to(dtype) : aten::full(shape, fill, "dtype"_a = dtype);
}

/// Applies the weight and the bias, which line up with all but the last `trailing` axes.
Value scale_and_shift(const Context& ctx, Value x, int64_t trailing) {
  if (ctx.has("weight")) x = x * with_trailing_axes(ctx.tensor("weight"), trailing);
  if (ctx.has("bias")) x = x + with_trailing_axes(ctx.tensor("bias"), trailing);
  return x.to(ctx.tensor("input").dtype());
}

/// The statistics of `x` over some axes, which they keep at size 1.
struct Moments {
  Moments(Value x, const Ints& axes, Value eps) {
    x = widened(x);
    mean = aten::mean(x, axes, true);
    const Value centred = x - mean;
    variance = aten::mean(centred * centred, axes, true);
    inverse_deviation = aten::rsqrt(variance + eps);
    normalised = centred * inverse_deviation;
  }
  Value mean, variance, inverse_deviation, normalised;
};

Ints axes_except(Value x, Axis kept) { return joined(iota(0, kept), iota(kept + 1, x.rank())); }

Value by_running_statistics(const Context& ctx) {
  const Value x = ctx.tensor("input");
  const Value mean = ctx.tensor("running_mean");
  const Value variance = ctx.tensor("running_var");
  const Value eps = ctx.scalar("eps");
  if (!fits_node(x, eps)) {
    const int64_t trailing = x.rank() - 2;
    const Value deviation = with_trailing_axes(aten::sqrt(widened(variance) + eps), trailing);
    const Value centred = widened(x) - with_trailing_axes(mean, trailing);
    return scale_and_shift(ctx, centred / deviation, trailing);
  }
  const DType dtype = working_dtype(ctx);
  return onnx::BatchNormalization(x.to(dtype), parameter_or(ctx, "weight", 1, mean.shape()),
                                  parameter_or(ctx, "bias", 0, mean.shape()), mean.to(dtype),
                                  variance.to(dtype), "epsilon"_a = eps.to_double())
      .to(x.dtype());
}

/// The new running mean and variance, for those that are given. `count` elements went into each
/// statistic; those of several instances are averaged.
ValueList running_updates(const Context& ctx, const Moments& moments, Size count) {
  ValueList updates;
  const Value momentum = ctx.scalar("momentum");
  const auto update = [&](const char* name, Value statistic) {
    if (!ctx.has(name)) return;
    const Value old = ctx.tensor(name);
    if (ctx.tensor("input").numel().is(0)) return updates.push_back(old);
    const Value fresh = aten::mean(statistic, axes_except(statistic, 1));
    updates.push_back((widened(old) * (1 - momentum) + fresh * momentum).to(old.dtype()));
  };
  update("running_mean", moments.mean);
  update("running_var", moments.variance * count / (count - 1));
  return updates;
}

struct BatchNorm {
  explicit BatchNorm(const Context& ctx) {
    const Value x = ctx.tensor("input");
    const DType dtype = working_dtype(ctx);
    const bool training = ctx.has("training") ? ctx.boolean("training")
                                              : ctx.name().starts_with("_batch_norm_with_update");
    if (!training) {
      output = by_running_statistics(ctx);
      if (ctx.name() == "batch_norm") return;
      mean = inverse_deviation = aten::zeros(Ints{0}, "dtype"_a = dtype);
      return;
    }
    const Moments moments(x, axes_except(x, 1), ctx.scalar("eps"));
    output = scale_and_shift(ctx, moments.normalised, x.rank() - 2);
    mean = reshaped(moments.mean, {x.size(1)}).to(dtype);
    inverse_deviation = reshaped(moments.inverse_deviation, {x.size(1)}).to(dtype);
    updates = running_updates(ctx, moments, x.size(0) * product(x.shape(), 2));
  }
  Value output, mean, inverse_deviation;
  ValueList updates;
};

Value by_group(Value x, Size groups) {
  return reshaped(x, {x.size(0), groups, x.size(1) / groups * product(x.shape(), 2)});
}

/// GroupNormalization has no kernel in most runtimes, which fuse this form instead.
Value normalise_groups(const Context& ctx, Size groups) {
  const Value x = ctx.tensor("input");
  const Value eps = ctx.scalar("eps");
  const Value grouped = by_group(x.to(working_dtype(ctx)), groups);
  const Value normalised =
      fits_node(x, eps) ? onnx::InstanceNormalization(grouped, aten::new_ones(grouped, {groups}),
                                                      aten::new_zeros(grouped, {groups}),
                                                      "epsilon"_a = eps.to_double())
                        : Moments(grouped, {2}, eps).normalised;
  return scale_and_shift(ctx, reshaped(normalised, x.shape()), x.rank() - 2);
}

Ints normalised_axes(const Context& ctx) {
  const int64_t rank = ctx.tensor("input").rank();
  return iota(rank - ctx.argument("normalized_shape").length(), rank);
}

Value normalise_layer(const Context& ctx) {
  const Value x = ctx.tensor("input");
  const Value eps = ctx.scalar("eps");
  if (!fits_node(x, eps)) {
    return scale_and_shift(ctx, Moments(x, normalised_axes(ctx), eps).normalised, 0);
  }
  const Shape shape = ctx.sizes("normalized_shape");
  const DType dtype = working_dtype(ctx);
  return onnx::LayerNormalization(x.to(dtype), parameter_or(ctx, "weight", 1, shape),
                                  ctx.has("bias") ? ctx.tensor("bias").to(dtype) : none,
                                  "axis"_a = -std::ssize(shape), "epsilon"_a = eps.to_double())
      .to(x.dtype());
}

Value rms_epsilon(const Context& ctx) {
  const bool wide = real_dtype(ctx.tensor("input").dtype()) == DType::float64;
  return ctx.optional("eps").value_or(wide ? DBL_EPSILON : FLT_EPSILON);
}

Value inverse_rms(const Context& ctx) {
  const Value x = widened(ctx.tensor("input"));
  return aten::rsqrt(aten::mean(aten::pow(x, 2), normalised_axes(ctx), true) + rms_epsilon(ctx));
}

Value normalise_rms(const Context& ctx) {
  const Value x = ctx.tensor("input");
  const Value eps = rms_epsilon(ctx);
  if (!fits_node(x, eps) || !ctx.has("weight") || working_dtype(ctx) != x.dtype()) {
    return scale_and_shift(ctx, widened(x) * inverse_rms(ctx), 0);
  }
  return onnx::RMSNormalization(x, ctx.tensor("weight").to(x.dtype()),
                                "axis"_a = -ctx.argument("normalized_shape").length(),
                                "epsilon"_a = eps.to_double());
}

}  // namespace

OPWEAVE_TRANSLATION(batch_norm) {
  // An empty input may have any rank, and changes no statistics.
  if (const Value x = ctx.tensor("input"); x.numel().is(0) || x.rank() < 2) {
    if (!ctx.boolean("training") || !ctx.has("running_mean")) return x;
    return {x, ctx.tensor("running_mean"), ctx.tensor("running_var")};
  }
  const BatchNorm norm(ctx);
  if (norm.updates.empty()) return norm.output;
  return joined({norm.output}, norm.updates);
}

OPWEAVE_TRANSLATION(native_batch_norm) {
  const BatchNorm norm(ctx);
  return joined({norm.output, norm.mean, norm.inverse_deviation}, norm.updates);
}

// These return the running statistics even when they leave them as they are.
OPWEAVE_TRANSLATION(batch_norm_legit) {
  const BatchNorm norm(ctx);
  const ValueList unchanged{ctx.tensor("running_mean"), ctx.tensor("running_var")};
  return joined({norm.output, norm.mean, norm.inverse_deviation},
                norm.updates.empty() ? unchanged : norm.updates);
}

// The fourth result is cuDNN's scratch space, and a fifth says which backend ran.
OPWEAVE_TRANSLATION(batch_norm_with_reserve) {
  const BatchNorm norm(ctx);
  const Value reserve = aten::zeros(Ints{0}, "dtype"_a = DType::uint8);
  ValueList results{norm.output, norm.mean, norm.inverse_deviation, reserve};
  if (ctx.has("cudnn_enabled")) results.emplace_back(0);
  return joined(results, norm.updates);
}

OPWEAVE_TRANSLATION(instance_norm) {
  if (!ctx.boolean("use_input_stats")) return by_running_statistics(ctx);
  const Value x = ctx.tensor("input");
  const Value eps = ctx.scalar("eps");
  const auto moments = [&] { return Moments(x, iota(2, x.rank()), eps); };
  const Value output =
      fits_node(x, eps)
          ? onnx::InstanceNormalization(
                x.to(working_dtype(ctx)), parameter_or(ctx, "weight", 1, {x.size(1)}),
                parameter_or(ctx, "bias", 0, {x.size(1)}), "epsilon"_a = eps.to_double())
                .to(x.dtype())
          : scale_and_shift(ctx, moments().normalised, x.rank() - 2);
  if (!ctx.has("running_mean") && !ctx.has("running_var")) return output;
  return joined({output}, running_updates(ctx, moments(), product(x.shape(), 2)));
}

OPWEAVE_TRANSLATION(group_norm) { return normalise_groups(ctx, ctx.size("num_groups")); }

OPWEAVE_TRANSLATION(native_group_norm) {
  const Value x = ctx.tensor("input");
  const Size groups = ctx.size("group");
  const Moments moments(by_group(x, groups), {2}, ctx.scalar("eps"));
  const auto saved = [&](Value statistic) {
    return reshaped(statistic, {x.size(0), groups}).to(working_dtype(ctx));
  };
  return {normalise_groups(ctx, groups), saved(moments.mean), saved(moments.inverse_deviation)};
}

OPWEAVE_TRANSLATION(layer_norm) { return normalise_layer(ctx); }

OPWEAVE_TRANSLATION(native_layer_norm) {
  const Moments moments(ctx.tensor("input"), normalised_axes(ctx), ctx.scalar("eps"));
  const bool empty = product(ctx.sizes("normalized_shape")).is(0);
  const Value mean = empty ? aten::zeros_like(moments.mean) : moments.mean;
  const DType dtype = working_dtype(ctx);
  return {normalise_layer(ctx), mean.to(dtype), moments.inverse_deviation.to(dtype)};
}

OPWEAVE_TRANSLATION(rms_norm) { return normalise_rms(ctx); }

OPWEAVE_TRANSLATION(fused_rms_norm) { return {normalise_rms(ctx), inverse_rms(ctx)}; }
