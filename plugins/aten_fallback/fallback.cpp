// Writes an op as an ATen node, for a runtime that can call PyTorch.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

Value list_to_input(Value list) {
  ValueList items = list.items();
  bool has_tensors = false;
  DType dtype = DType::unknown;
  for (const Value item : items) {
    has_tensors |= item.is_tensor() || item.is_none();
    if (item.is_tensor() || (item.is_number() && dtype != DType::float64)) {
      require(!has_tensors || dtype == DType::unknown || dtype == item.dtype(),
              "a list of tensors becomes a sequence, so they must have one dtype");
      dtype = item.dtype();
    }
  }
  if (dtype == DType::unknown) dtype = DType::int64;
  if (!has_tensors) return list.to(dtype);
  for (Value& item : items) {
    require(!item.is_none(), "a list of tensors becomes a sequence, which cannot hold None");
    if (is_complex(dtype)) item = aten::view_as_real(item);
  }
  return onnx::SequenceConstruct(items);
}

Value to_input(Value argument) {
  switch (argument.kind()) {
    case Kind::list:
      return list_to_input(argument);
    case Kind::string:
      return argument.to(DType::string);
    case Kind::dtype:
      return Value(dtype_name(argument.dtype())).to(DType::string);
    case Kind::graph:
      decline("an ATen node cannot hold a subgraph");
    default:
      return argument.is_number() ? argument.to(argument.dtype()) : argument;
  }
}

}  // namespace

OPWEAVE_TRANSLATION(fall_back) {
  require(!ctx.op().starts_with("operator::"), "Python's arithmetic is no ATen op");
  require(ctx.result_count() > 0, "it is not known how many results the op has");
  std::vector<Arg> arguments;
  for (const Arg& argument : ctx.arguments()) arguments.emplace_back(to_input(argument.value));

  std::string_view op = ctx.op();
  if (op.starts_with("aten::")) op.remove_prefix(6);
  const size_t dot = op.find('.');
  arguments.push_back("operator"_a = std::string(op.substr(0, dot)));
  arguments.push_back("overload_name"_a = std::string(dot == op.npos ? "" : op.substr(dot + 1)));
  const Value results = Op("org.pytorch.aten::ATen").outputs(ctx.result_count()).apply(arguments);
  return ctx.result_count() == 1 ? results[0] : results;
}
