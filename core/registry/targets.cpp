// Puts a target together from its own keys and those of the targets that it builds on.
#include <fmt/format.h>

#include <algorithm>

#include "core/registry/registry.hpp"

namespace opweave::core {
namespace {

void add_advice(Target& target, const Target& other) {
  target.avoid.insert(target.avoid.end(), other.avoid.begin(), other.avoid.end());
  target.workarounds.insert(other.workarounds.begin(), other.workarounds.end());
}

void merge_ops(Target& target, const Target& own) {
  if (own.given.contains("allow")) {
    if (!target.allow) target.allow.emplace();
    target.allow->insert(own.added.begin(), own.added.end());
  }
  for (const std::string& op : own.deny) {
    if (target.allow) target.allow->erase(op);
    target.deny.insert(op);
  }
}

/// A limit takes the place of the base's for the same input or attribute.
void merge_limits(Target& target, const Target& own) {
  for (const Selector& limit : own.limits) {
    for (Selector& inherited : target.limits) {
      std::erase_if(inherited.when, [&](const auto& entry) {
        return inherited.ops == limit.ops &&
               std::ranges::count(limit.when, entry.first, &Conditions::value_type::first) > 0;
      });
    }
  }
  target.limits.insert(target.limits.end(), own.limits.begin(), own.limits.end());
}

Target on_base(Target target, const Target& own) {
  const auto take = [&](const char* key, auto Target::* member) {
    if (own.given.contains(key)) target.*member = own.*member;
  };
  target.name = own.name;
  take("opset", &Target::opset);
  take("ir_version", &Target::ir_version);
  take("max_rank", &Target::max_rank);
  take("narrow_int64", &Target::narrows_int64);
  take("static_shapes", &Target::has_static_shapes);
  take("assume_finite", &Target::assumes_finite);
  target.denied_dtypes |= own.denied_dtypes;
  target.passes.insert(target.passes.end(), own.passes.begin(), own.passes.end());
  merge_ops(target, own);
  merge_limits(target, own);
  add_advice(target, own);
  return target;
}

}  // namespace

std::string Target::help_with(DType dtype) const {
  const bool can_halve = dtype == DType::float32 && is_half_only() && !casts_at_boundary;
  return fmt::format("take {} out of the target's 'deny_dtypes', or {}", dtype_name(dtype),
                     can_halve ? "ask for the pass 'float16'" : "use another dtype in the model");
}

Target Registry::resolve_target(Entry& entry, std::set<const Entry*> outer) {
  turn_on(entry);
  const Plugin& plugin = *entry.plugin;
  if (!plugin.manifest().target) {
    throw Error("plugin '" + plugin.name() + "' has no 'target' key",
                "load it as a plugin, not as the target");
  }
  if (!outer.insert(&entry).second) throw Error("target '" + plugin.name() + "' extends itself");
  const Target& own = *plugin.manifest().target;
  Target target = own;
  if (!own.base.empty()) {
    const bool is_folder = own.base.find_first_of("/.") != std::string::npos;
    Entry& base = ask(is_folder ? (plugin.folder() / own.base).string() : own.base, "target");
    base.plugin->yield_to(plugin);
    target = on_base(resolve_target(base, outer), own);
  }
  if (own.extends.empty()) return target;
  Entry* extended = find(own.extends);
  if (extended == nullptr) {
    throw Error(
        fmt::format("target '{}' extends '{}', which is not installed", own.name, own.extends));
  }
  add_advice(target, resolve_target(*extended, outer));
  return target;
}

void Registry::choose_target(const std::string& name) {
  Entry* entry = name.empty() ? find(defaults_.target) : &ask(name, "target");
  if (entry != nullptr) target_ = resolve_target(*entry, {});
}

}  // namespace opweave::core
