// Writes an op as an ATen node, for a runtime that can call PyTorch.
#include <opweave/plugin.hpp>

using namespace opweave;

namespace {

/// Whether a list takes an input for each item. ONNX Runtime passes no sequence to a custom op.
bool is_spread(Value argument) {
  bool has_others = false;
  for (const Value item : argument.is_list() ? argument.items() : ValueList{})
    has_others |= !item.is_number() || item.kind() == Kind::complex_number;
  return has_others;
}

Value numbers_to_input(Value list) {
  require(!is_spread(list), "a list within a list may hold only numbers");
  DType dtype = list.length() > 0 ? DType::boolean : DType::int64;
  for (const Value item : list.items()) {
    if (item.kind() != Kind::boolean && dtype != DType::float64) dtype = item.dtype();
  }
  return list.to(dtype);
}

Value to_input(Value argument) {
  switch (argument.kind()) {
    case Kind::list:
      return numbers_to_input(argument);
    case Kind::string:
      return argument.to(DType::string);
    case Kind::dtype:
      return Value(dtype_name(argument.dtype())).to(DType::string);
    case Kind::sequence:
      decline("an ATen node cannot take a list whose length is known only at run time");
    case Kind::graph:
      decline("an ATen node cannot hold a subgraph");
    default:
      return argument.is_number() ? argument.to(argument.dtype()) : argument;
  }
}

/// The arguments of an op whose signature is unknown may have no names but "arg0" and so on.
std::string label_of(const Context& ctx, size_t position) {
  const std::string number = std::to_string(position);
  const std::string name(ctx.argument_name(position));
  return name == "arg" + number ? number : name;
}

}  // namespace

OPWEAVE_TRANSLATION(fall_back) {
  require(!ctx.op().starts_with("operator::"), "Python's arithmetic is no ATen op");
  require(ctx.result_count() > 0, "it is not known how many results the op has");
  const std::vector<Arg> arguments = ctx.arguments();
  std::vector<Arg> parts;
  std::string labels;
  Ints complex_inputs;
  bool takes_only_tensors = true;
  for (size_t i = 0; i < arguments.size(); ++i) {
    const Value argument = arguments[i].value;
    const bool spreads = is_spread(argument);
    takes_only_tensors &= argument.is_tensor();
    for (const Value item : spreads ? argument.items() : ValueList{argument}) {
      labels += (labels.empty() ? "" : ",") + label_of(ctx, i) + (spreads ? "[]" : "");
      // ONNX Runtime takes no empty name among a custom op's variadic inputs.
      labels += item.is_none() ? "=None" : "";
      if (item.is_none()) continue;
      const Value input = to_input(item);
      if (input.kind() == Kind::complex_tensor) complex_inputs.push_back(std::ssize(parts));
      parts.emplace_back(input);
    }
  }

  std::string_view op = ctx.op();
  if (op.starts_with("aten::")) op.remove_prefix(6);
  const size_t dot = op.find('.');
  parts.push_back("operator"_a = std::string(op.substr(0, dot)));
  parts.push_back("overload_name"_a = std::string(dot == op.npos ? "" : op.substr(dot + 1)));
  if (!takes_only_tensors) parts.push_back("arguments"_a = labels);
  if (!complex_inputs.empty()) parts.push_back("complex_inputs"_a = complex_inputs);
  const Value results = Op("org.pytorch.aten::ATen").outputs(ctx.result_count()).apply(parts);
  return ctx.result_count() == 1 ? results[0] : results;
}
