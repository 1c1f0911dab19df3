// What a row does around its node, formula or function.
#include <algorithm>

#include "core/build/promotion.hpp"
#include "core/emit/conversions.hpp"
#include "core/lower/invoke.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;

bool is_complex_value(const Value& value) {
  if (value.is_list()) return std::ranges::any_of(value.items(), is_complex_value);
  return value.kind() == Kind::complex_tensor || value.kind() == Kind::complex_number;
}

bool is_operand(const Parameter& parameter) {
  return (parameter.type == Parameter::Type::tensor || parameter.type == Parameter::Type::scalar) &&
         (!parameter.default_value || parameter.default_value->is_none());
}

// Gives the common dtype.
DType promote(Emitter& emitter, const Row& row, Call& call) {
  Values operands;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (is_operand(call.signature->parameters[i])) operands.push_back(call.arguments[i]);
  }
  DType dtype = result_type(operands, emitter.model());
  if (row.promote == Row::Promote::floating && !is_floating(dtype) && !is_complex(dtype))
    dtype = DType::float32;
  for (size_t i = 0; i < call.arguments.size(); ++i) {
    if (!is_operand(call.signature->parameters[i])) continue;
    call.arguments[i] = map_leaves(call.arguments[i], [&](const Value& leaf) {
      // A number goes straight to the precision that is computed in.
      const bool is_widened = leaf.is_number() && row.computes_in_float32 && is_half(dtype);
      return leaf.is_none() ? leaf : to_tensor(emitter, leaf, is_widened ? DType::float32 : dtype);
    });
  }
  return dtype;
}

// Gives the dtype to narrow results to, which is that of the first floating tensor.
DType widen(Emitter& emitter, Call& call, DType narrow) {
  for (Value& argument : call.arguments) {
    argument = map_leaves(argument, [&](const Value& leaf) {
      const DType dtype = leaf.is_tensor() ? dtype_of(leaf, emitter.model()) : DType::unknown;
      if (narrow == DType::unknown && is_floating(dtype)) narrow = dtype;
      return is_half(dtype) ? to_tensor(emitter, leaf, DType::float32) : leaf;
    });
  }
  return narrow;
}

Value emit_node(Dispatcher& dispatcher, const Row& row, const Call& call) {
  const auto argument = [&](const std::string& name) {
    const Value* value = call.argument(name);
    if (value == nullptr) throw Declined("the row names '" + name + "', which is no argument");
    return *value;
  };
  const std::string op = row.node.find("::") == std::string::npos ? "onnx::" + row.node : row.node;
  Invocation invocation{.op = op, .is_node = true, .plugin = row.plugin};
  invocation.arguments.values = mapped(row.node_inputs(*call.signature), argument);
  invocation.arguments.keywords.resize(invocation.arguments.values.size());
  for (const auto& [name, source] : row.attributes) {
    invocation.arguments.values.push_back(source.kind == Formula::Kind::name ? argument(source.text)
                                                                             : source.literal);
    invocation.arguments.keywords.emplace_back(name);
  }
  const std::vector<Parameter>& returns = call.signature->returns;
  const size_t count = call.result_count > 0 ? call.result_count : returns.size();
  if (count > 1 || (returns.size() == 1 && returns[0].is_list)) invocation.output_count = count;
  return invoke(dispatcher, invocation);
}

Value run_body(Dispatcher& dispatcher, const Row& row, const Call& call) {
  if (!row.function.empty()) return call_function(dispatcher, *row.plugin, row.function, call);
  if (!row.formula) return emit_node(dispatcher, row, call);
  return evaluate_formula(dispatcher, *row.formula, row.plugin,
                          [&](std::string_view name) { return call.argument(name); });
}

Value join_parts(const Value& real, const Value& imag) {
  if (real.kind() == Kind::tensor && imag.kind() == Kind::tensor)
    return Value::complex_tensor(real.tensor(), imag.tensor());
  if (!real.is_list() || !imag.is_list() || real.items().size() != imag.items().size()) return real;
  Values items;
  for (size_t i = 0; i < real.items().size(); ++i)
    items.push_back(join_parts(real.items()[i], imag.items()[i]));
  return items;
}

Value run_by_parts(Dispatcher& dispatcher, const Row& row, const Call& call) {
  const auto run_on = [&](bool is_imag) {
    Call part = call;
    for (size_t i = 0; i < part.arguments.size(); ++i) {
      const Parameter::Type type = call.signature->parameters[i].type;
      part.arguments[i] = map_leaves(part.arguments[i], [&](Value leaf) -> Value {
        if (leaf.kind() == Kind::dtype) return real_dtype(leaf.dtype());
        if (leaf.is_number() &&
            (type == Parameter::Type::scalar || type == Parameter::Type::tensor)) {
          if (is_imag) return Value::floating(leaf.is_constant_number() ? leaf.number().imag() : 0);
          return leaf.kind() == Kind::complex_number ? Value::floating(leaf.number().real()) : leaf;
        }
        const DType dtype = dtype_of(leaf, dispatcher.emitter().model());
        if (leaf.kind() == Kind::tensor && is_floating(dtype) && is_imag)
          leaf = to_tensor(dispatcher.emitter(), leaf, complex_dtype(dtype));
        if (leaf.kind() != Kind::complex_tensor) return leaf;
        return is_imag ? leaf.imag_tensor() : leaf.tensor();
      });
    }
    return run_body(dispatcher, row, part);
  };
  const Value real = run_on(false);
  return join_parts(real, run_on(true));
}

Value run_prepared(Dispatcher& dispatcher, const Row& row, const Call& call) {
  if (row.complex == Row::Complex::accepted ||
      std::ranges::none_of(call.arguments, is_complex_value)) {
    return run_body(dispatcher, row, call);
  }
  if (row.complex == Row::Complex::declined) throw Declined("it takes no complex arguments");
  return run_by_parts(dispatcher, row, call);
}

}  // namespace

Value run_row(Dispatcher& dispatcher, const Row& row, const Call& call) {
  if (row.promote == Row::Promote::no && !row.computes_in_float32)
    return run_prepared(dispatcher, row, call);
  Call prepared = call;
  DType dtype = row.promote != Row::Promote::no ? promote(dispatcher.emitter(), row, prepared)
                                                : DType::unknown;
  if (row.computes_in_float32) dtype = widen(dispatcher.emitter(), prepared, dtype);
  Value result = run_prepared(dispatcher, row, prepared);
  if (!row.computes_in_float32 || !is_half(dtype)) return result;
  return map_leaves(result, [&](const Value& leaf) {
    const bool is_wide =
        leaf.is_tensor() && dtype_of(leaf, dispatcher.emitter().model()) == DType::float32;
    return is_wide ? to_tensor(dispatcher.emitter(), leaf, dtype) : leaf;
  });
}

}  // namespace opweave::core
