#include "runtime/operator.hpp"

#include <algorithm>
#include <ranges>
#include <stdexcept>

#include "runtime/lookup.hpp"

namespace opweave::runtime {
namespace {

// `opweave.runtime_library()` defines it.
constexpr const char* twin_maker = "opweave_runtime::define_twin";

void append_leaves(const Value& value, Values& leaves) {
  if (const auto* items = value.as<Values>()) {
    for (const Value& item : *items) append_leaves(item, leaves);
  } else {
    leaves.push_back(value);
  }
}

bool is_number(const Parameter& parameter) { return parameter.type.base == Type::Base::number; }

// The stable C interface reads an op's results by their types in reverse order.
bool reads_both_ways(const std::vector<Parameter>& returns) {
  const auto type = [](const Parameter& each) {
    return std::tie(each.type.base, each.type.wrappers);
  };
  return std::ranges::equal(returns, std::views::reverse(returns), {}, type, type);
}

std::string format_with_tensors(const std::vector<Parameter>& parameters) {
  std::string text;
  for (const Parameter& each : parameters)
    text += (text.empty() ? "" : ", ") + each.type.format_with_tensors() + " " + each.name;
  return "(" + text + ")";
}

}  // namespace

Operator::Operator(std::string name, std::string overload, const std::vector<std::string>& labels)
    : name_(std::move(name)), overload_(std::move(overload)) {
  const std::optional<std::string> text = find_signature(name_, overload_);
  if (!text) {
    throw std::runtime_error(
        "PyTorch has no such op in this process; import the module or load the library that "
        "defines it before the session is made");
  }
  signature_text_ = *text;
  signature_ = parse_signature(*text);
  bind(labels);
  if (std::ranges::any_of(signature_.parameters, is_number) ||
      std::ranges::any_of(signature_.returns, is_number) || !reads_both_ways(signature_.returns))
    go_through_python();
}

void Operator::bind(const std::vector<std::string>& labels) {
  const std::vector<Parameter>& parameters = signature_.parameters;
  const auto refuse = [&](const std::string& problem) {
    throw std::runtime_error(problem + "; the op is now " + signature_text_);
  };
  sources_.resize(parameters.size());
  size_t next_input = 0;
  for (const std::string& text : labels) {
    const std::string label = text.substr(0, text.find_first_of("[="));
    const bool is_position = label.find_first_not_of("0123456789") == std::string::npos;
    const size_t position =
        is_position ? std::stoul(label)
                    : std::ranges::find(parameters, label, &Parameter::name) - parameters.begin();
    if (position >= parameters.size()) refuse("it has no argument '" + label + "'");
    const Parameter& parameter = parameters[position];
    // Where the signature was unknown, another keyword may have been left out before this one.
    if (is_position && parameter.is_keyword_only && parameter.type.base == Type::Base::tensor &&
        labels.size() < parameters.size())
      refuse("the node does not say whether an input is '" + parameter.name + "'");
    sources_[position].inputs.push_back(text.ends_with("=None") ? std::nullopt
                                                                : std::optional(next_input++));
    sources_[position].is_spread = text.find("[]") != std::string::npos;
  }
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (sources_[i].inputs.empty() && !parameters[i].default_text &&
        !parameters[i].type.is_optional())
      refuse("the node lacks the argument '" + parameters[i].name + "'");
  }
}

// Python can make a twin of the op that has tensors in place of numbers, and one list of results.
void Operator::go_through_python() {
  if (!find_signature(twin_maker, "")) {
    throw std::runtime_error(
        "libtorch's stable C interface passes no Scalar, and no results of mixed types; such an op "
        "runs only in Python, after opweave.runtime_library() has been called");
  }
  const std::string twin = "twin_" + std::to_string(std::hash<std::string>()(signature_text_));
  const std::string definition =
      twin + format_with_tensors(signature_.parameters) + " -> Tensor?[]";
  Operator(twin_maker, "", {"0", "1", "2"}).call({{name_}, {overload_}, {definition}});
  name_ = "opweave_runtime::" + twin;
  overload_.clear();
  signature_.returns = parse_signature(definition).returns;
}

Value Operator::argument(size_t position, const Values& inputs) const {
  const Parameter& parameter = signature_.parameters[position];
  const Source& source = sources_[position];
  Values given;
  for (const auto& input : source.inputs) given.push_back(input ? inputs.at(*input) : Value{});
  if (given.empty()) given.push_back(parse_default(parameter.default_text.value_or("None")));
  try {
    return coerce(source.is_spread ? Value{given} : given[0], parameter.type);
  } catch (const std::runtime_error& error) {
    throw std::runtime_error("its argument '" + parameter.name + "' does not fit, as " +
                             error.what() + "; the op is now " + signature_text_);
  }
}

Values Operator::call(const Values& inputs) const {
  const auto& [parameters, returns] = signature_;
  Values arguments;
  for (size_t i = 0; i < parameters.size(); ++i) arguments.push_back(argument(i, inputs));
  std::vector<StableIValue> stack(std::max(parameters.size(), returns.size()));
  for (size_t i = 0; i < parameters.size(); ++i)
    stack[i] = to_stack(arguments[i], parameters[i].type);
  check(aoti_torch_call_dispatcher(name_.c_str(), overload_.c_str(), stack.data()));

  Values results;
  for (size_t i = 0; i < returns.size(); ++i) {
    const Value result = from_stack(stack[i], returns[i].type);
    if (!returns[i].type.is_written) append_leaves(result, results);
  }
  Values written;
  for (size_t i = 0; i < parameters.size(); ++i) {
    if (parameters[i].type.is_written) append_leaves(arguments[i], written);
  }
  std::ranges::remove_copy_if(written, std::back_inserter(results), &Value::is_none);
  return results;
}

}  // namespace opweave::runtime
