// The `_foreach_` ops, which apply an op to each item of their lists.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

Value apply_once(std::string_view name, std::vector<Arg> arguments) {
  if (name == "norm" || name == "powsum") {
    const Value x = arguments[0].value;
    const Value order = arguments[1].value;
    const Value dtype = arguments[2].value;
    if (name == "norm") return aten::linalg_vector_norm(x, order, "dtype"_a = dtype);
    return aten::sum(aten::pow(aten::abs(dtype.is_none() ? x : x.to(dtype.dtype())), order));
  }
  if (name == "addcmul" || name == "addcdiv") arguments[3].name = "value";
  // Only the clamps take a number as their other operand.
  if (name == "maximum") name = "clamp_min";
  if (name == "minimum") name = "clamp_max";
  return Op(("aten::" + std::string(name)).c_str()).apply(arguments);
}

}  // namespace

OPWEAVE_TRANSLATION(for_each) {
  const std::string_view name = ctx.name().substr(std::string_view("_foreach_").size());
  const Value self = ctx.argument("self");
  const int64_t count = (self.is_list() ? self : ctx.argument("exponent")).length();
  ValueList results;
  for (int64_t i = 0; i < count; ++i) {
    std::vector<Arg> arguments = ctx.arguments();
    for (size_t position = 0; position < arguments.size(); ++position) {
      Value& value = arguments[position].value;
      if (value.is_list()) {
        value = value[i];
      } else if (ctx.argument_name(position) == "scalars") {
        value = aten::select(value, 0, i).item();
      }
    }
    results.push_back(apply_once(name, arguments));
  }
  return results;
}
