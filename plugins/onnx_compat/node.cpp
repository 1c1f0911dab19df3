#include "node.hpp"

namespace opweave::compat {

Node::Node(const Context& ctx) : ctx_(ctx), op_(ctx.op()), arguments_(ctx.arguments()) {}

Node& Node::set(const char* name, Value value) {
  for (size_t i = 0; i < arguments_.size(); ++i) {
    const char* keyword = arguments_[i].name;
    if ((keyword != nullptr ? keyword : ctx_.argument_name(i)) != name) continue;
    arguments_[i].value = value;
    return *this;
  }
  arguments_.push_back(Keyword{name} = value);
  return *this;
}

Node& Node::as_attribute(const char* name, Value value) {
  set(name, none);
  arguments_.push_back(Keyword{name} = value);
  return *this;
}

Node& Node::drop(const char* name, Value implied) {
  const Value given = ctx_.optional(name);
  const bool same =
      given.is_none() || (implied.is_number() ? given.is(implied.to_double())
                                              : given.to_string() == implied.to_string());
  if (!same) decline("this opset has no '" + std::string(name) + "'");
  return set(name, none);
}

Value Node::apply(Op op) const {
  std::vector<Arg> given;
  for (const Arg& argument : arguments_) {
    if (argument.name == nullptr) given.push_back(argument);
  }
  while (!given.empty() && given.back().value.is_none()) given.pop_back();
  for (const Arg& argument : arguments_) {
    if (argument.name != nullptr && !argument.value.is_none()) given.push_back(argument);
  }
  return (ctx_.result_count() > 1 ? op.outputs(ctx_.result_count()) : op).apply(given);
}

Value awaited(const Context& ctx, ValueList outputs) {
  require(ctx.result_count() <= outputs.size(), "the node's later outputs cannot be rewritten");
  if (ctx.result_count() <= 1) return outputs[0];
  outputs.resize(ctx.result_count());
  return outputs;
}

}  // namespace opweave::compat
