// Finds the pass that is asked for, and reads its options.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <cmath>

#include "core/registry/registry.hpp"
#include "core/registry/yaml.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using Kind = Value::Kind;
using Names = std::vector<std::string>;

/// What follows a message about an unknown name.
std::string alternatives(std::string_view given, const Names& known, const char* what) {
  if (std::string near = suggestion(given, known); !near.empty()) return near;
  return known.empty() ? "" : fmt::format("; {} are {}", what, fmt::join(known, ", "));
}

Value parse_value(std::string_view text, Kind kind) {
  if (kind == Kind::string || text.empty()) return Value::string(std::string(text));
  const Value value = Yaml{.kind = Yaml::Kind::scalar, .scalar = std::string(text)}.literal();
  return kind == Kind::floating && value.kind() == Kind::integer
             ? Value::floating(value.number().real())
             : value;
}

/// The words that the option takes.
Names words_of(const PassOption& option) {
  if (option.default_value.kind() == Kind::boolean) return {"true", "false"};
  Names words;
  for (const Condition& choice : option.condition.any_of) {
    if (choice.equals && choice.equals->kind() == Kind::string)
      words.push_back(choice.equals->text());
  }
  return words;
}

void read_option(const Pass& pass, std::string_view given, NamedValues& options) {
  const size_t equals = given.find('=');
  const std::string name(trim(given.substr(0, equals)));
  const auto option = std::ranges::find(pass.options, name, &PassOption::name);
  if (option == pass.options.end()) {
    throw Error(
        fmt::format("pass '{}' has no option '{}'{}", pass.name, name,
                    alternatives(name, mapped(pass.options, &PassOption::name), "its options")));
  }
  const auto refuse = [&](const std::string& problem) {
    throw Error(fmt::format("the option '{}' of pass '{}' {}", name, pass.name, problem));
  };
  if (equals == std::string_view::npos) refuse("needs a value, as in " + name + "=VALUE");
  const std::string_view text = trim(given.substr(equals + 1));
  const Value value = parse_value(text, option->default_value.kind());
  if (const std::string objection = option->objection(value); !objection.empty())
    refuse(fmt::format("{}, not '{}'{}", objection, text, suggestion(text, words_of(*option))));
  if (!options.emplace(name, value).second) refuse("is given twice");
}

}  // namespace

std::string PassOption::objection(const Value& value) const {
  if (value.kind() != default_value.kind()) {
    if (default_value.kind() == Kind::boolean) return "must be true or false";
    return default_value.kind() == Kind::integer ? "must be a whole number" : "must be a number";
  }
  const Values choices =
      mapped(condition.any_of, [](const Condition& each) { return each.equals.value_or(Value()); });
  const auto is_it = [&](const Value& choice) { return choice.same_as(value); };
  if (!choices.empty() && std::ranges::none_of(choices, is_it)) {
    const Names texts = mapped(choices, [](const Value& each) { return format(each, Model()); });
    return fmt::format("must be one of {}", fmt::join(texts, ", "));
  }
  if (!value.is_number()) return {};
  const double number = value.number().real();
  if (condition.min && !(number >= *condition.min))
    return fmt::format("must be at least {}", *condition.min);
  if (condition.max && !(number <= *condition.max))
    return fmt::format("must be at most {}", *condition.max);
  if (condition.multiple_of && std::fmod(number, *condition.multiple_of) != 0)
    return fmt::format("must be a multiple of {}", *condition.multiple_of);
  return {};
}

// A plugin that is merely found has a say only where none that is on knows the name.
const Pass& Registry::find_pass(const std::string& name) {
  std::set<std::string> known;
  for (const bool is_on : {true, false}) {
    if (!is_on) read_all();
    std::vector<const Pass*> found;
    for (const Entry& entry : entries_) {
      if (entry.is_on() != is_on || !entry.is_usable()) continue;
      for (const Pass& pass : entry.plugin->manifest().passes) {
        known.insert(pass.name);
        if (pass.name == name) found.push_back(&pass);
      }
    }
    if (found.empty()) continue;
    const auto priority = [](const Pass* pass) { return pass->plugin->manifest().priority; };
    std::ranges::stable_sort(found, std::greater{}, priority);
    if (found.size() == 1 || priority(found[0]) > priority(found[1])) return *found[0];
    throw Error(fmt::format("plugins '{}' and '{}' both have a pass '{}'", found[0]->plugin->name(),
                            found[1]->plugin->name(), name),
                "load just one of them, or give one a higher 'priority'");
  }
  throw Error(fmt::format("there is no pass '{}'{}", name,
                          alternatives(name, {known.begin(), known.end()}, "the passes")),
              "'opweave plugin list' shows the passes of each plugin");
}

ChosenPass Registry::choose_pass(const std::string& text) {
  const size_t colon = text.find(':');
  const Pass& pass = find_pass(std::string(trim(std::string_view(text).substr(0, colon))));
  ChosenPass chosen{&pass, std::string(trim(text)), {}};
  const std::string list = colon == std::string::npos ? "" : text.substr(colon + 1);
  for (const std::string_view given : split(list, ',')) {
    if (!trim(given).empty()) read_option(pass, given, chosen.options);
  }
  for (const PassOption& option : pass.options)
    chosen.options.emplace(option.name, option.default_value);
  return chosen;
}

}  // namespace opweave::core
