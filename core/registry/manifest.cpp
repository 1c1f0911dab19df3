#include "core/registry/manifest.hpp"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <algorithm>
#include <array>
#include <cctype>

#include "core/registry/yaml.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using Names = std::vector<std::string>;
constexpr int newest_format = 1;
// In the order of Fact.
constexpr std::array fact_keys = {"addresses_storage", "asserts", "autocasts",   "casts_result",
                                  "commutes",          "fills",   "reads_layout"};

[[noreturn]] void reject_key(const Yaml& key, const Names& known) {
  const std::string near = suggestion(key.text(), known);
  key.fail(fmt::format(
      "unknown key '{}'{}", key.text(),
      near.empty() ? fmt::format("; the keys here are {}", fmt::join(known, ", ")) : near));
}

/// Runs the reader that stands under this key's name.
void read_key(const Yaml& key,
              std::initializer_list<std::pair<const char*, std::function<void()>>> readers) {
  for (const auto& [name, read] : readers) {
    if (key.text() == name) return read();
  }
  reject_key(key, mapped(readers, [](const auto& reader) { return std::string(reader.first); }));
}

size_t choice(const Yaml& value, const Names& choices) {
  const auto found = std::ranges::find(choices, value.text());
  if (found == choices.end()) {
    value.fail(fmt::format("'{}' is not one of: {}", value.text(), fmt::join(choices, ", ")));
  }
  return static_cast<size_t>(found - choices.begin());
}

uint64_t parse_dtypes(const Yaml& value) {
  uint64_t bits = 0;
  for (const Yaml& item : value.one_or_more()) {
    Names known = {"floating", "integer", "complex"};
    uint64_t found = 0;
    for (int code = 1; code < detail::dtype_count; ++code) {
      const auto dtype = static_cast<DType>(code);
      const std::string& name = item.text();
      known.emplace_back(dtype_name(dtype));
      if (name == known.back() || (name == "floating" && is_floating(dtype)) ||
          (name == "integer" && is_integer(dtype)) || (name == "complex" && is_complex(dtype))) {
        found |= uint64_t{1} << code;
      }
    }
    if (found == 0)
      item.fail("unknown dtype '" + item.text() + "'" + suggestion(item.text(), known));
    bits |= found;
  }
  return bits;
}

Condition parse_condition(const Yaml& yaml) {
  Condition condition;
  if (yaml.kind != Yaml::Kind::map) {
    condition.equals = yaml.literal();
    return condition;
  }
  const auto nested = [](const Yaml& value) {
    return std::make_shared<Condition>(parse_condition(value));
  };
  const auto read_any_of = [&](const Yaml& value) {
    condition.any_of = mapped(value.items(), parse_condition);
    if (condition.any_of.empty()) value.fail("'in' needs at least one value");
  };
  const auto read_multiple = [&](const Yaml& value) {
    condition.multiple_of = value.integer();
    if (condition.multiple_of < 1) value.fail("'multiple_of' must be at least 1");
  };
  const auto read_sizes = [&](const Yaml& value) {
    for (const auto& [axis, size] : value.entries())
      condition.sizes.emplace_back(axis.integer(), nested(size));
  };
  for (const auto& [key, value] : yaml.entries()) {
    read_key(key, {{"in", [&] { read_any_of(value); }},
                   {"not", [&] { condition.negated = nested(value); }},
                   {"min", [&] { condition.min = value.number(); }},
                   {"max", [&] { condition.max = value.number(); }},
                   {"multiple_of", [&] { read_multiple(value); }},
                   {"size", [&] { read_sizes(value); }},
                   {"dtype", [&] { condition.dtypes = parse_dtypes(value); }},
                   {"rank", [&] { condition.rank = nested(value); }},
                   {"length", [&] { condition.length = nested(value); }},
                   {"constant", [&] { condition.is_constant = value.boolean(); }},
                   {"may_be_empty", [&] { condition.may_be_empty = value.boolean(); }}});
  }
  return condition;
}

Conditions parse_conditions(const Yaml& yaml) {
  return mapped(yaml.entries(), [](const Yaml::Entry& entry) {
    return std::pair(entry.first.text(), parse_condition(entry.second));
  });
}

bool parse_selector_key(const std::string& key, const Yaml& value, Selector& selector) {
  if (key == "op") {
    selector.ops = value.texts();
    for (std::string& op : selector.ops) {
      if (op.ends_with(".default")) op = without_overload(op);
    }
  } else if (key == "when") {
    selector.when = parse_conditions(value);
  } else if (key == "since" || key == "until") {
    (key == "since" ? selector.since : selector.until) = value.integer();
    if (selector.since > selector.until) value.fail("'since' is past 'until', so no opset is left");
  } else {
    return false;
  }
  return true;
}

void parse_row_key(const std::string& key, const Yaml& value, Row& row) {
  if (key == "node") row.node = value.text();
  if (key == "formula") row.formula = parse_formula(value.text());
  if (key == "function") row.function = value.text();
  if (key == "inputs") row.inputs = value.texts();
  if (key == "promote")
    row.promote = static_cast<Row::Promote>(1 + choice(value, {"common", "float"}));
  if (key == "compute") row.computes_in_float32 = choice(value, {"float32"}) == 0;
  if (key == "complex")
    row.complex = static_cast<Row::Complex>(choice(value, {"false", "true", "parts"}));
  if (key == "compatible") row.compatible = value.integer();
  if (key == "finite") row.needs_finite = value.boolean();
  if (key == "high_rank") row.needs_high_rank = value.boolean();
  if (key == "aliases") row.aliases = value.text();
  if (key == "aliases_if") row.aliases_if = value.text();
  if (key == "inverse") row.inverse = parse_formula(value.text());
  if (key == "piece") row.piece = parse_formula(value.text());
  if (key == "writes") row.writes = value.texts();
  if (const auto* fact = std::ranges::find(fact_keys, key); fact != fact_keys.end())
    row.facts[fact - fact_keys.begin()] = value.boolean();
  if (key == "match") row.match = parse_formula(value.text());
  if (key == "class") row.module_class = value.text();
  if (key == "parameters") row.parameters = value.texts();
  if (key != "attributes") return;
  for (const auto& [name, given] : value.entries()) {
    const bool is_argument = given.scalar.starts_with('$');
    row.attributes.emplace_back(name.text(), is_argument ? Formula{.kind = Formula::Kind::name,
                                                                   .text = given.scalar.substr(1)}
                                                         : Formula{.literal = given.literal()});
  }
}

Signature variables_of(const Formula& match) {
  Signature variables;
  variables.name = "pattern";
  match.walk([&](const Formula& part) {
    if (part.kind == Formula::Kind::name && !named_constant(part.text) &&
        !variables.position(part.text)) {
      variables.parameters.push_back({.name = part.text});
    }
  });
  variables.positional_count = variables.parameters.size();
  return variables;
}

/// `keys` starts with the one that is required.
Row parse_row(const Yaml& yaml, const std::string& file, const Names& keys) {
  Row row;
  row.place = {file, yaml.line};
  for (const auto& [key, value] : yaml.entries()) {
    if (std::ranges::find(keys, key.text()) == keys.end()) reject_key(key, keys);
    try {
      if (!parse_selector_key(key.text(), value, row)) parse_row_key(key.text(), value, row);
    } catch (const Error& error) {
      value.fail(error.what());
    }
  }
  if (row.ops.empty() && !row.match && row.module_class.empty())
    yaml.fail("'" + keys[0] + "' is missing");
  const bool forms[] = {!row.node.empty(), row.formula.has_value(), !row.function.empty(),
                        row.compatible != 0};
  const auto form_count = std::ranges::count(forms, true);
  if (form_count > 1 || (form_count == 0 && !row.states_effects() && row.facts.none())) {
    yaml.fail("a row needs exactly one of 'node', 'formula' and 'function'");
  }
  if (row.node.empty() && (row.inputs || !row.attributes.empty())) {
    yaml.fail("'inputs' and 'attributes' go only with 'node'");
  }
  if (row.match) {
    if (row.match->kind != Formula::Kind::call)
      yaml.fail("'match' must end in an op or an operator");
    row.variables = variables_of(*row.match);
  }
  // What a module's node takes as an attribute is read from the module.
  for (const auto& [name, source] : row.attributes) {
    if (!row.module_class.empty() && source.kind == Formula::Kind::name && source.text != "input" &&
        !position_in_name(source.text) && std::ranges::count(row.parameters, source.text) == 0) {
      row.parameters.push_back(source.text);
    }
  }
  return row;
}

Selector parse_avoided(const Yaml& yaml, const std::string& file) {
  Selector selector;
  selector.place = {file, yaml.line};
  for (const auto& [key, value] : yaml.entries()) {
    if (!parse_selector_key(key.text(), value, selector))
      reject_key(key, {"op", "when", "since", "until"});
  }
  if (selector.ops.empty()) yaml.fail("'op' is missing");
  for (std::string& op : selector.ops) {
    if (op.starts_with("onnx::")) op.erase(0, 6);
  }
  return selector;
}

void parse_target_key(const Yaml& key, const Yaml& value, const std::string& file, Target& target) {
  const auto add_names = [&](auto& names) {
    std::ranges::copy(value.texts(), std::inserter(names, names.end()));
  };
  const auto read_limits = [&] {
    for (const auto& [op, conditions] : value.entries()) {
      target.limits.push_back(
          {.ops = {op.text()}, .when = parse_conditions(conditions), .place = {file, op.line}});
    }
  };
  const auto read_avoided = [&] {
    for (const Yaml& item : value.items()) target.avoid.push_back(parse_avoided(item, file));
  };
  const auto read_workarounds = [&] {
    const Names known = {"empty_results", "false_fusions", "offset_norms", "small_sigmoids"};
    for (const Yaml& item : value.one_or_more())
      target.workarounds.insert(known[choice(item, known)]);
  };
  target.given.insert(key.text());
  read_key(key,
           {{"base", [&] { target.base = value.text(); }},
            {"passes", [&] { add_names(target.passes); }},
            {"opset", [&] { target.opset = value.integer(); }},
            {"ir_version", [&] { target.ir_version = value.integer(); }},
            {"allow", [&] { add_names(target.allow ? *target.allow : target.allow.emplace()); }},
            {"deny", [&] { add_names(target.deny); }},
            {"limits", read_limits},
            {"avoid", read_avoided},
            {"workarounds", read_workarounds},
            {"extends", [&] { target.extends = value.text(); }},
            {"deny_dtypes", [&] { target.denied_dtypes |= parse_dtypes(value); }},
            {"narrow_int64", [&] { target.narrows_int64 = value.boolean(); }},
            {"max_rank", [&] { target.max_rank = value.integer(); }},
            {"static_shapes", [&] { target.has_static_shapes = value.boolean(); }},
            {"assume_finite", [&] { target.assumes_finite = value.boolean(); }}});
}

std::string plain_name(const Yaml& value) {
  const auto is_plain = [](unsigned char c) {
    return std::isalnum(c) != 0 || c == '_' || c == '-';
  };
  if (value.text().empty() || !std::ranges::all_of(value.text(), is_plain)) {
    value.fail("'" + value.text() + "' must consist of letters, digits, '_' and '-'");
  }
  return value.text();
}

PassOption parse_option(const Yaml& name, const Yaml& yaml) {
  PassOption option{plain_name(name), {}, {}};
  if (yaml.kind != Yaml::Kind::map) option.default_value = yaml.literal();
  Yaml bounds{.kind = Yaml::Kind::map};
  for (const auto& [key, value] :
       yaml.kind == Yaml::Kind::map ? yaml.entries() : std::vector<Yaml::Entry>{}) {
    const auto bound = [&] {
      bounds.keys.push_back(key);
      bounds.children.push_back(value);
    };
    read_key(key, {{"default", [&] { option.default_value = value.literal(); }},
                   {"min", bound},
                   {"max", bound},
                   {"multiple_of", bound},
                   {"in", bound}});
  }
  option.condition = parse_condition(bounds);
  if (option.default_value.is_none() || option.default_value.is_list())
    name.fail("the option '" + option.name + "' needs a default: a bool, a number or a string");
  if (const std::string objection = option.objection(option.default_value); !objection.empty())
    name.fail("the default of '" + option.name + "' " + objection);
  return option;
}

class FileParser {
 public:
  FileParser(const std::string& file, Manifest& manifest, std::vector<ManifestProblem>& problems)
      : file_(file), manifest_(manifest), problems_(problems) {}

  void parse(const std::string& text) {
    attempt([&] {
      const Yaml root = parse_yaml(text);
      if (file_ == manifest_file) check_head(root);
      for (const auto& [key, value] : root.entries()) attempt([&] { parse_key(key, value); });
    });
  }

 private:
  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const YamlError& error) {
      problems_.push_back({{file_, std::max(error.line(), 1)}, error.what()});
    }
  }

  void check_head(const Yaml& root) {
    Names missing = {"format", "name", "version"};
    for (const auto& [key, value] : root.entries()) {
      std::erase(missing, key.text());
      // Any other key may mean something else in another format, so this ends the reading.
      if (key.text() == "format" && value.integer() != newest_format) {
        value.fail(fmt::format("this manifest has format {}, and opweave " OPWEAVE_VERSION
                               " reads format {}",
                               value.integer(), newest_format));
      }
    }
    for (const std::string& key : missing)
      problems_.push_back({{file_, 1}, "'" + key + "' is missing"});
  }

  void parse_rows(const Yaml& list, std::deque<Row>& rows, Names keys) {
    keys.insert(keys.end(),
                {"since", "until", "finite", "node", "attributes", "formula", "function"});
    for (const Yaml& item : list.items())
      attempt([&] { rows.push_back(parse_row(item, file_, keys)); });
  }

  void add_signature(const Yaml& item) {
    try {
      manifest_.signatures.emplace_back(parse_signature(item.text()),
                                        ManifestLine{file_, item.line});
      manifest_.signature_index.emplace(
          without_overload(manifest_.signatures.back().signature.name),
          manifest_.signatures.size() - 1);
    } catch (const Error& error) {
      item.fail(error.what());
    }
  }

  void add_pass(const Yaml& item) {
    Pass pass;
    pass.place = {file_, item.line};
    for (const auto& [key, value] : item.entries()) {
      const auto read_options = [&] {
        for (const auto& [name, given] : value.entries())
          pass.options.push_back(parse_option(name, given));
      };
      read_key(key, {{"name", [&] { pass.name = plain_name(value); }},
                     {"description", [&] { pass.description = value.text(); }},
                     {"lossy", [&] { pass.is_lossy = value.boolean(); }},
                     {"options", read_options},
                     {"ops", [&] { parse_rows(value, pass.ops, {"op", "when", "inputs"}); }},
                     {"patterns",
                      [&] { parse_rows(value, pass.patterns, {"match", "when", "inputs"}); }}});
    }
    if (pass.name.empty()) item.fail("'name' is missing");
    if (std::ranges::count(manifest_.passes, pass.name, &Pass::name) > 0)
      item.fail("there are two passes named '" + pass.name + "'");
    manifest_.passes.push_back(std::move(pass));
  }

  void parse_key(const Yaml& key, const Yaml& value) {
    const Names anywhere = {"signatures", "ops", "patterns", "modules", "passes", "target"};
    if (file_ != manifest_file && std::ranges::count(anywhere, key.text()) == 0)
      reject_key(key, anywhere);
    const auto read_domains = [&] {
      for (const auto& [domain, version] : value.entries())
        manifest_.domains[domain.text()] = version.integer();
    };
    const auto read_includes = [&] {
      for (const Yaml& item : value.one_or_more())
        manifest_.includes.emplace_back(item.text(), ManifestLine{file_, item.line});
    };
    const auto read_signatures = [&] {
      for (const Yaml& item : value.items()) attempt([&] { add_signature(item); });
    };
    const auto read_ops = [&] {
      Names keys = {"op",      "when",    "inputs",   "compatible", "promote",
                    "compute", "complex", "aliases",  "aliases_if", "inverse",
                    "piece",   "writes",  "high_rank"};
      keys.insert(keys.end(), fact_keys.begin(), fact_keys.end());
      parse_rows(value, manifest_.ops, keys);
    };
    const auto read_passes = [&] {
      for (const Yaml& item : value.items()) attempt([&] { add_pass(item); });
    };
    const auto read_target = [&] {
      Target& target = manifest_.target ? *manifest_.target : manifest_.target.emplace();
      if (target.place.line == 0) target.place = {file_, key.line};
      for (const auto& [name, given] : value.entries())
        attempt([&] { parse_target_key(name, given, file_, target); });
    };
    read_key(
        key,
        {{"format", [] {}},
         {"name", [&] { manifest_.name = plain_name(value); }},
         {"version", [&] { manifest_.version = value.text(); }},
         {"description", [&] { manifest_.description = value.text(); }},
         {"library", [&] { manifest_.library = plain_name(value); }},
         {"priority", [&] { manifest_.priority = value.integer(); }},
         {"domains", read_domains},
         {"include", read_includes},
         {"signatures", read_signatures},
         {"ops", read_ops},
         {"patterns", [&] { parse_rows(value, manifest_.patterns, {"match", "when", "inputs"}); }},
         {"modules", [&] { parse_rows(value, manifest_.modules, {"class", "parameters"}); }},
         {"passes", read_passes},
         {"target", read_target}});
  }

  const std::string& file_;
  Manifest& manifest_;
  std::vector<ManifestProblem>& problems_;
};

}  // namespace

void parse_manifest(const std::string& text, const std::string& file, Manifest& manifest,
                    std::vector<ManifestProblem>& problems) {
  FileParser(file, manifest, problems).parse(text);
}

Defaults parse_defaults(const std::string& text) {
  Defaults defaults;
  try {
    const Yaml root = parse_yaml(text);
    for (const auto& [key, value] : root.entries()) {
      if (key.text() == "opset") defaults.opset = value.integer();
      if (key.text() == "target") defaults.target = value.text();
      if (key.text() == "plugins") defaults.plugins = value.texts();
      if (key.text() == "half_pass") defaults.half_pass = value.text();
      if (!key.text().ends_with("_operators")) continue;
      for (const auto& [sign, ops] : value.entries())
        defaults.operators[{sign.text(), key.text() == "unary_operators" ? 1 : 2}] = ops.texts();
    }
  } catch (const YamlError& error) {
    throw Error(fmt::format("defaults.yaml:{}: {}", error.line(), error.what()));
  }
  return defaults;
}

std::string_view Defaults::operator_op(std::string_view sign, size_t operand_count,
                                       bool on_tensors) const {
  const auto found = operators.find({std::string(sign), operand_count});
  if (found == operators.end()) return {};
  return found->second.at(on_tensors ? 0 : 1);
}

std::optional<size_t> position_in_name(std::string_view name) {
  const bool fits =
      !name.empty() && std::isdigit(static_cast<unsigned char>(name.back())) != 0 &&
      (name.substr(0, name.size() - 1) == "input" || name.substr(0, name.size() - 1) == "output");
  return fits ? std::optional<size_t>(name.back() - '0') : std::nullopt;
}

bool Row::asks_library_about_aliasing() const {
  return !aliases_if.empty() && aliases_if != "viewable" && aliases_if != "unchanged" &&
         aliases_if != "contiguous" && aliases_if != "unknown";
}

std::vector<std::string> Row::node_inputs(const Signature& signature) const {
  if (inputs) return *inputs;
  Names names;
  for (const Parameter& parameter : signature.parameters) {
    const bool is_absent = std::ranges::any_of(when, [&](const auto& entry) {
      return entry.first == parameter.name && entry.second.equals && entry.second.equals->is_none();
    });
    const bool is_attribute = std::ranges::any_of(
        attributes, [&](const auto& entry) { return entry.second.text == parameter.name; });
    // The variables of patterns and the arguments of modules have no types.
    const bool is_input = ops.empty() ? !is_attribute : parameter.type == Parameter::Type::tensor;
    if (is_input && !is_absent) names.push_back(parameter.name);
  }
  return names;
}

std::vector<const Declaration*> Manifest::declarations(std::string_view op) const {
  std::vector<const Declaration*> found;
  for (auto [entry, end] = signature_index.equal_range(op); entry != end; ++entry)
    found.push_back(&signatures[entry->second]);
  return found;
}

}  // namespace opweave::core
