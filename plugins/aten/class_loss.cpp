// Losses whose targets are classes.
#include "iteration.hpp"
#include "loss.hpp"

using namespace opweave;
using namespace opweave::numeric;

namespace {

Axis class_axis(Value scores) { return scores.rank() > 1 ? 1 : 0; }

/// The score of each target's class.
Value score_of(Value scores, Value classes) {
  const Axis axis = class_axis(scores);
  Shape shape = scores.shape();
  shape[axis] = 1;
  return aten::squeeze(aten::gather(scores, axis, aten::reshape(classes, shape)), axis);
}

Value weighted_by_class(const Context& ctx, Value scores) {
  if (!ctx.has("weight")) return scores;
  return scores * along(ctx.tensor("weight"), class_axis(scores), scores.rank());
}

/// The negative log likelihood of each target that is not ignored.
struct Likelihood {
  Likelihood(const Context& ctx, Value log_probabilities) {
    const Value given = ctx.tensor("target").to(DType::int64);
    const Value target = log_probabilities.rank() == 1 ? aten::reshape(given, Shape{}) : given;
    counted = target != ctx.scalar("ignore_index");
    const Value classes = aten::where(counted, target, 0);
    const Value weights =
        ctx.has("weight") ? onnx::Gather(ctx.tensor("weight"), classes) : Value(1);
    losses = aten::where(counted, -score_of(log_probabilities, classes) * weights, 0);
    total_weight = aten::sum(aten::where(counted, weights, 0)).to(losses.dtype());
  }

  Value counted;
  Value losses;
  Value total_weight;
};

/// The labels of each sequence, with a blank before and after each, and more blanks to fill up.
Value interleave_blanks(Value targets, Value lengths, int64_t blank) {
  const bool padded = targets.rank() == 2;
  const Size longest = padded ? targets.size(1) : max(aten::amax(lengths).item().to_size(), 0);
  const Value starts = padded ? onnx::Unsqueeze(positions(targets.size(0)) * longest, {1})
                              : aten::cumsum(lengths, 0) - lengths;
  const Value states = positions(longest * 2 + 1);
  const Value is_label = (states % 2 == 1) & (states < lengths * 2);
  const Value labels =
      aten::constant_pad_nd(aten::flatten(targets.to(DType::int64)), {0, 1}, blank);
  return onnx::Gather(labels, aten::where(is_label, starts + aten::floor_divide(states, 2), -1));
}

/// The loss of each sequence, by the forward algorithm over all alignments.
Value alignment_losses(const Context& ctx, Value scores, Value label_counts) {
  const Value durations = aten::reshape(ctx.argument("input_lengths").to(DType::int64), {-1, 1});
  const Value labels = interleave_blanks(ctx.tensor("targets"), label_counts, ctx.integer("blank"));
  const Value states = positions(labels.size(1));
  const auto shifted = [&](Value x, int by, Value fill) {
    return aten::slice(aten::constant_pad_nd(x, {by, 0}, fill), 1, 0, labels.size(1));
  };
  const Value may_skip = labels != shifted(labels, 2, -1);
  const Value start = aten::expand(choose(states == 0, 0, -infinity, scores), labels.shape());
  const Value end = loop(scores.size(0), {start}, [&](Value time, const ValueList& state) {
    const Value skipping = aten::where(may_skip, shifted(state[0], 2, -infinity), -infinity);
    const Value ways = aten::stack({state[0], shifted(state[0], 1, -infinity), skipping});
    const Value emitted = aten::gather(onnx::Gather(scores, time), 1, labels);
    return ValueList{aten::where(time < durations, aten::logsumexp(ways, {0}) + emitted, state[0])};
  })[0];
  const Value is_final = (states == label_counts * 2) | (states == label_counts * 2 - 1);
  return -aten::logsumexp(aten::where(is_final, end, -infinity), {1});
}

Value label_counts(const Context& ctx) {
  return aten::reshape(ctx.argument("target_lengths").to(DType::int64), {-1, 1});
}

}  // namespace

OPWEAVE_TRANSLATION(nll_loss) {
  const Value x = ctx.tensor("self");
  const Likelihood found(ctx, x);
  const Value loss = reduce_losses(ctx, found.losses, found.total_weight);
  if (!ctx.name().ends_with("forward")) return loss;
  const bool skips_total = loss_reduction(ctx) == LossReduction::none && x.rank() > 1;
  return {loss, skips_total ? Value(0).to(x.dtype()) : found.total_weight};
}

OPWEAVE_TRANSLATION(cross_entropy) {
  const Value x = ctx.tensor("self");
  const Axis axis = class_axis(x);
  const Value log_probabilities = aten::log_softmax(x, axis);
  const Value target = ctx.tensor("target");
  const double smoothing = ctx.floating("label_smoothing");
  const Value uniform = Value(smoothing) / x.size(axis);
  if (is_real_floating(target)) {
    const Value shares = smoothing > 0 ? target * (1 - smoothing) + uniform : target;
    return reduce_losses(ctx,
                         -aten::sum(weighted_by_class(ctx, log_probabilities * shares), {axis}));
  }
  const Likelihood found(ctx, log_probabilities);
  Value losses = found.losses;
  if (smoothing > 0) {
    const Value all = aten::sum(weighted_by_class(ctx, log_probabilities), {axis});
    losses = losses * (1 - smoothing) - aten::where(found.counted, all, 0) * uniform;
  }
  return reduce_losses(ctx, losses, found.total_weight);
}

OPWEAVE_TRANSLATION(multi_margin_loss) {
  const Value x = aten::atleast_2d(ctx.tensor("self"));
  const Value target = aten::reshape(ctx.tensor("target"), {x.size(0), 1});
  const Value shortfall = aten::relu(ctx.scalar("margin") - aten::gather(x, 1, target) + x);
  Value terms =
      aten::where(positions(x.size(1)) == target, 0, aten::pow(shortfall, ctx.scalar("p")));
  if (ctx.has("weight")) terms = terms * onnx::Gather(aten::flatten(ctx.tensor("weight")), target);
  return reduce_losses(ctx, aten::reshape(aten::mean(terms, {1}), ctx.tensor("target").shape()));
}

OPWEAVE_TRANSLATION(multilabel_margin_loss) {
  const Value given = ctx.tensor("self");
  const Value x = aten::atleast_2d(given);
  const Value target = aten::atleast_2d(ctx.tensor("target"));
  // Targets end at the first negative one. The axes below are sample, target and class.
  const Value listed = aten::unsqueeze(aten::cumsum(target < 0, 1) == 0, 2);
  const Value is_target =
      aten::any(listed & (aten::unsqueeze(target, 2) == positions(x.size(1))), 1, true);
  const Value scores = aten::unsqueeze(aten::gather(x, 1, aten::clamp_min(target, 0)), 2);
  const Value terms =
      aten::where(listed & ~is_target, aten::relu(1 - scores + aten::unsqueeze(x, 1)), 0);
  const Value losses = aten::sum(terms, {1, 2}) / x.size(1);
  const Value loss = reduce_losses(ctx, given.rank() < 2 ? aten::squeeze(losses, 0) : losses);
  if (!ctx.name().ends_with("forward")) return loss;
  return {loss, aten::reshape(is_target.to(x.dtype()), ctx.tensor("target").shape())};
}

OPWEAVE_TRANSLATION(ctc_loss) {
  const Value given = ctx.tensor("log_probs");
  const Value scores = given.rank() == 2 ? aten::unsqueeze(given, 1) : given;
  Value losses = alignment_losses(ctx, scores, label_counts(ctx));
  // The second result is only for the backward pass.
  if (!ctx.has("reduction")) return {losses, none};
  if (ctx.boolean("zero_infinity")) losses = aten::where(losses == infinity, 0, losses);
  if (loss_reduction(ctx) == LossReduction::mean) {
    losses = losses / aten::clamp_min(aten::squeeze(label_counts(ctx), 1), 1);
  }
  return reduce_losses(ctx, given.rank() == 2 ? aten::squeeze(losses, 0) : losses);
}

OPWEAVE_TRANSLATION(linear_cross_entropy) {
  const Value logits =
      aten::linear(ctx.tensor("input"), ctx.tensor("linear_weight"), ctx.optional("linear_bias"));
  LossReduction reduction = LossReduction::none;
  if (ctx.has("reduction"))
    reduction = ctx.string("reduction") == "sum" ? LossReduction::sum : LossReduction::mean;
  const Value loss = aten::cross_entropy_loss(
      logits, ctx.tensor("target"), ctx.optional("weight"), static_cast<int>(reduction),
      ctx.scalar("ignore_index"), ctx.optional("label_smoothing").value_or(0.0));
  // The other results are gradients.
  return ctx.has("reduction") ? Result{loss, none, none, none} : Result(loss);
}
