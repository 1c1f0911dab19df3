// Finds what is wrong with a manifest that parses: names that mean nothing, arguments left unused.
#include <fmt/format.h>

#include <algorithm>
#include <utility>

#include "core/registry/registry.hpp"
#include "core/registry/slips.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

using Names = std::vector<std::string>;

bool contains(const Names& names, std::string_view name) {
  return std::ranges::find(names, name) != names.end();
}

class Checker {
 public:
  Checker(Plugin& plugin, Registry& registry, const opweave_host* host)
      : plugin_(plugin), registry_(registry), host_(host) {}

  void check() {
    for (const Declaration& declared : manifest_.signatures) {
      // A conversion minds this only if it needs the op.
      if (host_ != nullptr) check_against_built_in(declared);
    }
    for (const Row& row : manifest_.ops) check_op_row(row);
    for (const Row& row : manifest_.patterns) {
      place_ = row.place;
      check_formula(*row.match, row.variables.parameter_names());
      check_body(row, row.variables);
      if (host_ != nullptr) check_match(*row.match);
    }
    for (const Row& row : manifest_.modules) check_module_row(row);
    if (manifest_.target) check_target(*manifest_.target);
    place_ = {manifest_file, 1};
    if (host_ != nullptr) attempt([&] { plugin_.open_library(*host_); });
  }

 private:
  void report(const std::string& message) {
    if (reported_.insert(place_.format() + message).second) plugin_.add_problem({place_, message});
  }

  // A manifest with a slip still loads: only `plugin check`, which gives a host, minds it.
  void report_slip(const Slip& slip) {
    if (slip && host_ != nullptr) report(*slip);
  }

  void check_conditions(const Selector& selector, const std::vector<const Signature*>& ops) {
    for (const auto& [name, condition] : selector.when)
      report_slip(find_slip(ops, name, condition));
    report_slip(find_empty_range(selector));
  }

  void attempt(const std::function<void()>& work) {
    try {
      work();
    } catch (const Error& error) {
      // A library that does not load is one problem, however many rows need it.
      if (reported_.insert(error.what()).second) report(error.what());
    }
  }

  // The plugin's own come first, so that checking it does not read every other plugin.
  std::vector<const Signature*> overloads(std::string_view op) {
    std::vector<const Signature*> found;
    for (const Declaration* declared : manifest_.declarations(op))
      found.push_back(&declared->signature);
    const bool is_built_in = registry_.schemas().has_namespace(namespace_of(op));
    return found.empty() || is_built_in ? registry_.overloads(op) : found;
  }

  void check_against_built_in(const Declaration& declared) {
    place_ = declared.place;
    const Signature& own = declared.signature;
    for (const Signature* known : registry_.schemas().overloads(without_overload(own.name))) {
      if (known->name == own.name && !known->agrees_with(own))
        report("this signature is stale: the op is " + known->text);
    }
  }

  void report_unknown_op(const std::string& op) {
    Names known = registry_.schemas().names(namespace_of(op).empty() ? "aten" : namespace_of(op));
    for (const auto& declared : manifest_.signatures) known.push_back(declared.signature.name);
    if (op.starts_with("onnx::")) {
      for (const std::string& name : onnx_op_names()) known.push_back("onnx::" + name);
    }
    std::string hint = suggestion(namespace_of(op).empty() ? "aten::" + op : op, known);
    if (const auto all = overloads(without_overload(op)); !all.empty()) {
      hint = "; its overloads are";
      for (const Signature* signature : all) hint += " " + signature->name;
    } else if (hint.empty()) {
      for (std::string& name : known) name = without_overload(name);
      hint = suggestion(op, known);
    }
    report("unknown op '" + op + "'" + (hint.empty() ? "; declare it under 'signatures'" : hint));
  }

  const Signature* find_signature(const std::string& op) {
    for (const Signature* signature : overloads(without_overload(op))) {
      if (signature->name == op) return signature;
    }
    report_unknown_op(op);
    return nullptr;
  }

  void check_name(const std::string& name, const Names& known, const char* what) {
    if (!contains(known, name))
      report(fmt::format("unknown {} '{}'{}", what, name, suggestion(name, known)));
  }

  void check_call(const Formula& call) {
    const std::string_view space = namespace_of(call.text);
    if (space.empty() || manifest_.domains.contains(space)) return;
    std::vector<const Signature*> candidates = overloads(without_overload(call.text));
    if (without_overload(call.text) != call.text) {
      std::erase_if(candidates, [&](const Signature* each) { return each->name != call.text; });
    }
    if (candidates.empty()) return report_unknown_op(call.text);
    Names known = {"outputs"};
    for (const Signature* signature : candidates) {
      for (const Parameter& parameter : signature->parameters) known.push_back(parameter.name);
    }
    for (const std::string& keyword : call.keywords) {
      if (!keyword.empty()) check_name(keyword, known, "keyword");
    }
    for (size_t i = 0; i < call.keywords.size(); ++i) {
      if (call.keywords[i].empty() || call.operands[i].kind != Formula::Kind::literal) continue;
      const auto slips = mapped(candidates, [&](const Signature* signature) {
        return find_slip(*signature, call.keywords[i], call.operands[i].literal);
      });
      if (std::ranges::all_of(slips, &Slip::has_value)) report_slip(slips[0]);
    }
    const auto takes_them = [&](const Signature* signature) {
      const auto required = std::ranges::count(
          signature->parameters, false,
          [](const Parameter& each) { return each.default_value.has_value() || each.is_optional; });
      return std::cmp_greater_equal(call.operands.size(), required) &&
             std::cmp_less_equal(std::ranges::count(call.keywords, ""),
                                 signature->parameters.size());
    };
    if (space != "onnx" && std::ranges::none_of(candidates, takes_them)) {
      report(fmt::format("no overload of {} takes {} arguments", call.text, call.operands.size()));
    }
  }

  void check_formula(const Formula& formula, const Names& names) {
    formula.walk([&](const Formula& part) {
      if (part.kind == Formula::Kind::call) check_call(part);
      if (part.kind == Formula::Kind::name && !named_constant(part.text))
        check_name(part.text, names, "name");
    });
  }

  void check_node(const Row& row, const Signature& signature) {
    const std::string space(namespace_of(row.node));
    if (space.empty() || space == "onnx") {
      const std::string op = row.node.substr(space.empty() ? 0 : space.size() + 2);
      if (const OnnxSchema* schema = find_onnx_schema(op, draft_opset)) {
        const Signature node = signature_of(*schema);
        for (const auto& [name, given] : row.attributes) {
          check_name(name, node.parameter_names(), "attribute");
          if (given.kind == Formula::Kind::literal)
            report_slip(find_slip(node, name, given.literal));
        }
      } else {
        check_name(op, onnx_op_names(), "ONNX op");
      }
    } else if (!manifest_.domains.contains(space)) {
      report(fmt::format("the domain '{0}' needs a version: add 'domains: {{{0}: 1}}'", space));
    } else {
      for (const auto& [name, given] : row.attributes)
        report_slip(find_decimal_comma(name, given.literal));
    }

    Names used = row.node_inputs(signature);
    for (const auto& attribute : row.attributes) {
      if (attribute.second.kind == Formula::Kind::name) used.push_back(attribute.second.text);
    }
    for (const std::string& name : used) check_name(name, signature.parameter_names(), "argument");
    for (const auto& condition : row.when) used.push_back(condition.first);
    for (const Parameter& parameter : signature.parameters) {
      if (contains(used, parameter.name)) continue;
      report(
          fmt::format("the argument '{}' of {} would be dropped; use it in 'inputs' or "
                      "'attributes', or guard it with 'when'",
                      parameter.name, signature.name));
    }
  }

  void check_function(const std::string& name) {
    attempt([&] {
      if (host_ != nullptr) plugin_.open_library(*host_);
      if (host_ != nullptr || !plugin_.has_library()) plugin_.translation(name);
    });
  }

  void check_body(const Row& row, const Signature& signature) {
    const Names names = signature.parameter_names();
    for (const auto& [name, condition] : row.when) {
      const bool is_positional = name.starts_with("input") && position_in_name(name);
      if (!is_positional) check_name(name, names, "argument");
    }
    if (row.ops.empty()) check_conditions(row, {&signature});
    if (row.formula) check_formula(*row.formula, names);
    if (!row.node.empty()) check_node(row, signature);
    if (!row.function.empty()) check_function(row.function);
  }

  bool has_row_for(const std::string& op) const {
    return std::ranges::any_of(
        manifest_.ops, [&](const Row& row) { return row.emits() && contains(row.ops, op); });
  }

  // The pure op that takes the same arguments as an in-place one. Null if there is none.
  const Signature* pure_twin(const Signature& signature) {
    const std::string_view name = without_overload(signature.name);
    if (!signature.writes() || !name.ends_with('_')) return nullptr;
    for (const Signature* pure : overloads(name.substr(0, name.size() - 1))) {
      const auto types = [](const Signature& of) {
        return mapped(of.parameters, &Parameter::type);
      };
      if (!pure->writes() && pure->parameter_names() == signature.parameter_names() &&
          types(*pure) == types(signature))
        return pure;
    }
    return nullptr;
  }

  void check_is_reached(const Row& row, const Signature& signature) {
    if (signature.returns.empty() && !signature.writes() && !signature.name.starts_with("onnx::") &&
        !row.states_effects() && registry_.rows(signature.name).effects.empty()) {
      report("this row never applies: " + signature.name +
             " gives nothing and writes nothing, so it is dropped");
    }
    const Signature* pure = pure_twin(signature);
    if (pure == nullptr || has_row_for(pure->name)) return;
    report(
        fmt::format("a row for {0} never applies to {1}, nor to a program whose writes were "
                    "removed; write it for {1}, from which {0} is derived",
                    signature.name, pure->name));
  }

  void check_match(const Formula& match) {
    match.walk([&](const Formula& part) {
      if (part.kind != Formula::Kind::call || namespace_of(part.text).empty()) return;
      for (const Signature* signature : overloads(without_overload(part.text))) {
        if (const Signature* pure = pure_twin(*signature)) {
          report(fmt::format("this pattern never applies: it sees {} in place of {}",
                             without_overload(pure->name), without_overload(part.text)));
        }
      }
    });
  }

  void check_op_row(const Row& row) {
    place_ = row.place;
    std::vector<const Signature*> signatures;
    for (const std::string& op : row.ops) {
      if (op == "*") {
        if (row.function.empty() || row.ops.size() > 1)
          report("'*' stands alone, and needs a 'function'");
        if (!row.function.empty()) check_function(row.function);
        continue;
      }
      const Signature* signature = find_signature(op);
      if (signature == nullptr) continue;
      signatures.push_back(signature);
      if (row.compatible != 0 && !op.starts_with("onnx::"))
        report("'compatible' is only for onnx:: ops");
      check_body(row, *signature);
      if (row.emits() && host_ != nullptr) check_is_reached(row, *signature);
      Names names = signature->parameter_names();
      for (const std::string& name : row.writes) check_name(name, names, "argument");
      if (!row.aliases.empty() && row.aliases != "none") check_name(row.aliases, names, "argument");
      if (row.asks_library_about_aliasing()) check_function(row.aliases_if);
      names.emplace_back("position");
      if (row.piece) check_formula(*row.piece, names);
      names.emplace_back("result");
      if (row.inverse) check_formula(*row.inverse, names);
    }
    check_conditions(row, signatures);
  }

  void check_module_row(const Row& row) {
    place_ = row.place;
    Signature signature;
    signature.parameters.push_back({.name = "input"});
    // How many inputs a module has shows only in a model.
    if (row.formula) {
      row.formula->walk([&](const Formula& part) {
        if (part.text.starts_with("input") &&
            part.text.find_first_not_of("0123456789", 5) == std::string::npos) {
          signature.parameters.push_back({.name = part.text});
        }
      });
    }
    for (const std::string& name : row.parameters) signature.parameters.push_back({.name = name});
    check_body(row, signature);
  }

  void check_onnx_op(const std::string& op) {
    if (find_onnx_schema(op, draft_opset) == nullptr) check_name(op, onnx_op_names(), "ONNX op");
  }

  void check_selector(const Selector& selector) {
    place_ = selector.place;
    std::vector<const Signature*> signatures;
    for (const std::string& op : selector.ops) {
      check_onnx_op(op);
      const Signature* signature = registry_.signature("onnx::" + op);
      if (signature == nullptr) continue;
      signatures.push_back(signature);
      for (const auto& [name, condition] : selector.when) {
        if (!position_in_name(name))
          check_name(name, signature->parameter_names(), "input or attribute");
      }
    }
    check_conditions(selector, signatures);
  }

  void check_target(const Target& target) {
    place_ = target.place;
    if (target.allow && !target.deny.empty()) report("a target has 'allow' or 'deny', not both");
    if (target.opset && (*target.opset < oldest_opset || *target.opset > highest_opset)) {
      report(fmt::format("its opset must be from {} to {}", oldest_opset, highest_opset));
    } else if (target.ir_version &&
               *target.ir_version < ir_version_of(target.opset.value_or(oldest_opset))) {
      const int opset = target.opset.value_or(oldest_opset);
      report(fmt::format("opset {} needs IR version {}, above its 'ir_version' of {}", opset,
                         ir_version_of(opset), *target.ir_version));
    }
    if (target.max_rank && *target.max_rank < 1) report("'max_rank' must be at least 1");
    if (target.narrows_int64 && target.denies(DType::int32)) {
      report("'narrow_int64' needs int32, which 'deny_dtypes' denies");
    }
    for (const std::string& op : target.allow ? *target.allow : target.deny) check_onnx_op(op);
    for (const Selector& selector : target.avoid) check_selector(selector);
    for (const Selector& limit : target.limits) {
      check_selector(limit);
      if (!target.allows(limit.ops[0]))
        report(limit.ops[0] + " has limits, but is not allowed at all");
    }
  }

  Plugin& plugin_;
  const Manifest& manifest_ = plugin_.manifest();
  Registry& registry_;
  const opweave_host* host_;
  ManifestLine place_;
  std::set<std::string> reported_;
};

}  // namespace

void check_plugin(Plugin& plugin, Registry& registry, const opweave_host* host) {
  Checker(plugin, registry, host).check();
}

}  // namespace opweave::core
