// Finds plugins, and answers which signatures and rows are in effect for an op.
#pragma once

#include "core/graph/program.hpp"
#include "core/registry/plugin.hpp"
#include "core/registry/schema_files.hpp"

namespace opweave::core {

/// A pass as it is asked for.
struct ChosenPass {
  const Pass* pass;
  /// Such as "int4:block=64".
  std::string text;
  /// With the defaults filled in.
  NamedValues options;
};

/// Reads no more than it is asked about, so its lookups change it: use one for each thread.
class Registry {
 public:
  enum class Standing : uint8_t { found, broken, by_default, asked };
  struct Entry {
    std::filesystem::path folder;
    /// Null until it is needed.
    std::unique_ptr<Plugin> plugin = {};
    Standing standing = Standing::found;
    /// A folder that was asked for has taken its name.
    bool is_shadowed = false;
    bool is_read = false;

    bool is_on() const { return standing >= Standing::by_default; }
    bool is_usable() const { return is_on() || (is_read && standing == Standing::found); }
  };
  /// What the rows for one overload say.
  struct Rows {
    /// Those that emit, best first; for any opset.
    std::vector<const Row*> candidates;
    std::vector<const Row*> effects;
    Facts facts;

    bool say(Fact fact) const { return facts[static_cast<size_t>(fact)]; }
  };

  /// `signatures` are the ops' real ones, if the front end knows them. They count before those of
  /// plugins. Throws Error if a plugin that the options ask for is missing or faulty.
  explicit Registry(const PluginOptions& options, const std::vector<std::string>& signatures = {});

  const Defaults& defaults() const { return defaults_; }
  const Target& target() const { return target_; }
  SchemaFiles& schemas() { return schemas_; }
  /// About plugins that were merely found, or that the defaults name.
  const std::vector<std::string>& warnings() const { return warnings_; }

  /// Of an op given without its overload.
  const std::vector<const Signature*>& overloads(std::string_view op);
  /// Null if the op is unknown.
  const Signature* signature(std::string_view op);
  /// The one that counts; null for a built-in op, and for one that no plugin declares.
  const Declaration* declaration(std::string_view op);
  /// Throws Error if the best were written for another signature than the op has.
  const Rows& rows(std::string_view op);
  /// Whether this version of an `onnx::` op is declared compatible with the one before it.
  bool is_compatible(std::string_view op, int version);
  /// Whether a plugin of a priority above 0 has a row for the op. This reads no further file.
  bool has_overrides(std::string_view op) const { return overridden_.contains(op); }

  /// Each sorted best first.
  const std::vector<const Row*>& patterns() const { return patterns_; }
  const std::vector<const Row*>& node_patterns() const { return node_patterns_; }
  const std::vector<const Row*>& modules() const { return modules_; }
  const std::vector<const Row*>& fallbacks() const { return fallbacks_; }
  /// The plugins that `PluginOptions::plugins` names.
  const std::vector<const Plugin*>& asked() const { return asked_; }

  /// The target's own, then those that the options ask for.
  const std::vector<ChosenPass>& passes() const { return passes_; }
  /// From "NAME" or "NAME:KEY=VALUE,...". Throws Error for an unknown name or a wrong value.
  ChosenPass choose_pass(const std::string& text);

  /// Every plugin, with all its files read.
  const std::deque<Entry>& read_all();

 private:
  void discover(const std::filesystem::path& folder);
  Entry* find(const std::string& name);
  Entry& ask(const std::string& name_or_folder, const char* what);
  void turn_on(Entry& entry);
  void choose_target(const std::string& name);
  Target resolve_target(Entry& entry, std::set<const Entry*> outer);
  const Pass& find_pass(const std::string& name);
  void collect_general_rows();
  void read_found(Entry& entry);
  void read_about(std::string_view op, std::string_view word = "");
  bool is_built_in(std::string_view op);
  std::vector<const Plugin*> usable_plugins() const;
  void reject_stale(std::string_view op, Rows& rows);

  Defaults defaults_;
  SchemaFiles schemas_;
  std::deque<Entry> entries_;
  Target target_;
  std::vector<const Row*> patterns_, node_patterns_, modules_, fallbacks_;
  std::vector<ChosenPass> passes_;
  std::set<std::string, std::less<>> overridden_;
  std::vector<const Plugin*> asked_;
  std::vector<std::string> warnings_;
  std::deque<Signature> real_signatures_, derived_signatures_;
  std::map<std::string, std::vector<const Signature*>, std::less<>> overloads_;
  std::map<std::string, Rows, std::less<>> rows_;
};

/// Adds to a plugin's problems what is wrong with its rows and its target, given the signatures in
/// `registry`; and, given a `host` to open its library with, with its functions.
void check_plugin(Plugin& plugin, Registry& registry, const opweave_host* host = nullptr);

/// The same for its passes, its patterns of ONNX's ops, and what its target adds to a base.
void check_passes(Plugin& plugin, Registry& registry, const opweave_host* host = nullptr);

/// Throws Error if the names, order or kinds of a call's arguments, or what it writes, contradict
/// the signature that a plugin declares for the op.
void check_recorded_calls(const torch::Program& program, Registry& registry);

}  // namespace opweave::core
