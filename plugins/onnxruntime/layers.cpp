// Normalisation and activations that models write out op by op.
#include <opweave/plugin.hpp>

using namespace opweave;

OPWEAVE_TRANSLATION(skip_rms_norm) {
  const Value x = ctx.tensor("x");
  const Value skip = ctx.tensor("skip");
  const Value weight = ctx.tensor("weight");
  bool same_sizes = weight.rank() == 1 && known_equal(weight.size(0), x.size(2));
  for (const Axis axis : iota(0, 3)) {
    same_sizes = same_sizes && known_equal(x.size(axis), skip.size(axis));
  }
  require(same_sizes, "the kernel does not broadcast");
  require(ctx.scalar("eps").to_double() >= 0, "the kernel takes no negative epsilon");
  const Value sum = x + skip;
  const Value results = Op("com.microsoft::SkipSimplifiedLayerNormalization")
                            .outputs(4)(x, skip, weight, "epsilon"_a = ctx.floating("eps"));
  for (const int statistic : {1, 2})
    results[statistic].with_type(x.dtype(), Shape{x.size(0), x.size(1), 1});
  Op("opweave::supersede")(sum, results[3].with_type_of(x));
  return results[0].with_type_of(x);
}

OPWEAVE_TRANSLATION(fast_gelu) {
  const Value x = ctx.tensor("x");
  return Op("com.microsoft::FastGelu")(x).with_type_of(x);
}
