// torch.nn.functional.interpolate, which TorchScript keeps as one built-in.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

Value for_each_axis(Value value, int64_t axes) {
  return value.is_number() ? Value(ValueList(axes, value)) : value;
}

}  // namespace

OPWEAVE_TRANSLATION(interpolate) {
  const Value x = ctx.tensor("input");
  const int64_t axes = x.rank() - 2;
  require(axes >= 1 && axes <= 3, "the input must have rank 3, 4 or 5");
  const std::string mode = ctx.string("mode");
  Value size = for_each_axis(ctx.argument("size"), axes);
  Value scales = for_each_axis(ctx.argument("scale_factor"), axes);
  const bool recomputes =
      ctx.has("recompute_scale_factor") && ctx.boolean("recompute_scale_factor");
  if (size.is_none() && (recomputes || mode == "area")) {
    ValueList sizes;
    for (int64_t i = 0; i < axes; ++i)
      sizes.push_back(Op("operator::floor")(scales[i] * Value(x.size(i + 2))));
    size = sizes;
  }
  if (!size.is_none()) scales = none;

  const std::string rank = std::to_string(axes) + "d";
  if (mode == "area") return Op(("aten::adaptive_avg_pool" + rank).c_str())(x, size);
  if (mode == "nearest" || mode == "nearest-exact") {
    const std::string op =
        mode == "nearest" ? "aten::upsample_nearest" : "aten::_upsample_nearest_exact";
    return Op((op + rank + ".vec").c_str())(x, size, scales);
  }
  const std::string op = ctx.boolean("antialias") ? "aten::_upsample_" + mode + rank + "_aa.vec"
                                                  : "aten::upsample_" + mode + rank + ".vec";
  return Op(op.c_str())(x, size, ctx.argument("align_corners").value_or(false), scales);
}
