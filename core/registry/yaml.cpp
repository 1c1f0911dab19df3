// Built from yaml-cpp's events, because its own tree is slower and hides how far aliases expand.
#include "core/registry/yaml.hpp"

#include <yaml-cpp/eventhandler.h>
#include <yaml-cpp/exceptions.h>
#include <yaml-cpp/parser.h>

#include <algorithm>
#include <set>
#include <sstream>

#include "core/registry/scanner.hpp"
#include "core/text/strings.hpp"

namespace opweave::core {
namespace {

constexpr size_t deepest = 64;
// A value counts as 16, and its text as its length.
constexpr size_t largest_expansion = size_t{16} << 20;

class TreeBuilder final : public YAML::EventHandler {
 public:
  Yaml take() { return std::move(root_); }

  void OnDocumentStart(const YAML::Mark& /*mark*/) override {}
  void OnDocumentEnd() override {}
  void OnNull(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    open(mark, anchor, Yaml::Kind::null);
    close();
  }
  void OnScalar(const YAML::Mark& mark, const std::string& tag, YAML::anchor_t anchor,
                const std::string& value) override {
    open(mark, anchor, Yaml::Kind::scalar);
    open_.back().node.scalar = value;
    open_.back().node.is_quoted = tag != "?";
    spend(value.size(), mark.line + 1);
    close();
  }
  void OnAlias(const YAML::Mark& mark, YAML::anchor_t anchor) override {
    const auto found = anchors_.find(anchor);
    if (found == anchors_.end())
      throw YamlError(mark.line + 1, "an alias stands within its own anchor");
    open(mark, YAML::NullAnchor, Yaml::Kind::null);
    spend(found->second.cost, mark.line + 1);
    open_.back().node = found->second.node;
    open_.back().height = found->second.height;
    close();
  }
  void OnSequenceStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                       YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Yaml::Kind::sequence);
  }
  void OnSequenceEnd() override { close(); }
  void OnMapStart(const YAML::Mark& mark, const std::string& /*tag*/, YAML::anchor_t anchor,
                  YAML::EmitterStyle::value /*style*/) override {
    open(mark, anchor, Yaml::Kind::map);
  }
  void OnMapEnd() override {
    reject_decimal_commas(open_.back().node);
    merge(open_.back().node);
    close();
  }

 private:
  struct Subtree {
    Yaml node;
    YAML::anchor_t anchor = YAML::NullAnchor;
    /// What had been spent when it opened; once closed, what it cost.
    size_t cost = 0;
    size_t height = 0;
  };

  void spend(size_t amount, int line) {
    spent_ += amount;
    if (spent_ > largest_expansion) {
      throw YamlError(line, "with its aliases written out, the file passes the limit of 16 MiB");
    }
  }

  void open(const YAML::Mark& mark, YAML::anchor_t anchor, Yaml::Kind kind) {
    open_.push_back({{.kind = kind, .line = mark.line + 1}, anchor, spent_});
    spend(16, mark.line + 1);
    check_depth();
  }

  void check_depth() const {
    if (open_.size() + open_.back().height > deepest) {
      open_.back().node.fail("values nest deeper than the limit of 64");
    }
  }

  void close() {
    check_depth();
    Subtree done = std::move(open_.back());
    open_.pop_back();
    done.cost = spent_ - done.cost;
    if (done.anchor != YAML::NullAnchor) {
      spend(done.cost, done.node.line);
      anchors_[done.anchor] = done;
    }
    if (open_.empty()) {
      root_ = std::move(done.node);
      return;
    }
    open_.back().height = std::max(open_.back().height, done.height + 1);
    Yaml& parent = open_.back().node;
    const bool is_key =
        parent.kind == Yaml::Kind::map && parent.keys.size() == parent.children.size();
    // yaml-cpp puts a missing value on the line of whatever follows it.
    if (!is_key && !parent.keys.empty() && done.node.kind == Yaml::Kind::null)
      done.node.line = parent.keys.back().line;
    (is_key ? parent.keys : parent.children).push_back(std::move(done.node));
  }

  // In braces, `{alpha: 0,5}` would be an alpha of 0 and a key 5.
  static void reject_decimal_commas(const Yaml& map) {
    for (size_t i = 1; i < map.keys.size(); ++i) {
      const Yaml& whole = map.children[i - 1];
      const Yaml& fraction = map.keys[i];
      if (map.children[i].kind != Yaml::Kind::null || !parse_integer(whole.scalar) ||
          !parse_number(fraction.scalar))
        continue;
      fraction.fail("'" + whole.scalar + "," + fraction.scalar + "' is no number; write " +
                    whole.scalar + "." + fraction.scalar + ", or put a list in brackets");
    }
  }

  static void merge(Yaml& map) {
    std::set<std::string> seen;
    for (const Yaml& key : map.keys) {
      if (!seen.insert(key.text()).second) key.fail("the key '" + key.scalar + "' stands twice");
    }
    const auto position = std::ranges::find(map.keys, "<<", &Yaml::scalar) - map.keys.begin();
    if (!seen.contains("<<") || map.keys[position].is_quoted) return;
    const Yaml bases = std::move(map.children[position]);
    map.keys.erase(map.keys.begin() + position);
    map.children.erase(map.children.begin() + position);
    for (const Yaml& base :
         bases.kind == Yaml::Kind::map ? std::span(&bases, 1) : bases.one_or_more()) {
      for (const auto& [key, value] : base.entries()) {
        if (!seen.insert(key.scalar).second) continue;
        map.keys.push_back(key);
        map.children.push_back(value);
      }
    }
  }

  std::vector<Subtree> open_;
  std::map<YAML::anchor_t, Subtree> anchors_;
  Yaml root_;
  size_t spent_ = 0;
};

/// What copying from a page or typing in an editor leaves, and yaml-cpp does not name.
const char* likely_cause(const std::string& text) {
  const auto has = [lines = "\n" + text](const char* part) {
    return lines.find(part) != std::string::npos;
  };
  if (has("\u00a0")) return "; the file holds a no-break space (U+00A0)";
  if (has("\n```")) return "; remove the lines of Markdown's code fence (```)";
  return has("\n\t") ? "; indent with spaces, as YAML allows no tab there" : "";
}

}  // namespace

Yaml parse_yaml(std::string text) {
  // YAML allows a lone CR as a line end, but yaml-cpp does not.
  if (text.find('\n') == std::string::npos) std::ranges::replace(text, '\r', '\n');
  try {
    std::istringstream stream(text);
    YAML::Parser parser(stream);
    TreeBuilder builder;
    parser.HandleNextDocument(builder);
    Yaml root = builder.take();
    if (parser.HandleNextDocument(builder)) {
      const Yaml second = builder.take();
      if (second.kind != Yaml::Kind::null) second.fail("a second YAML document starts here");
    }
    return root;
  } catch (const YAML::Exception& error) {
    throw YamlError(error.mark.line + 1,
                    "this is not valid YAML: " + error.msg + likely_cause(text));
  }
}

const std::string& Yaml::text() const {
  if (kind == Kind::null) fail("a value is missing here");
  if (kind != Kind::scalar) fail("expected a single value here");
  return scalar;
}

Value Yaml::literal() const {
  if (kind == Kind::null) return {};
  if (kind == Kind::sequence) return mapped(children, &Yaml::literal);
  if (text().empty() || is_quoted) return Value::string(scalar);
  if (scalar == "true" || scalar == "True" || scalar == "TRUE") return Value::boolean(true);
  if (scalar == "false" || scalar == "False" || scalar == "FALSE") return Value::boolean(false);
  std::string digits = scalar;
  if (digits.ends_with(".inf") || digits == ".nan") std::erase(digits, '.');
  return parse_number(digits).value_or(Value::string(scalar));
}

int Yaml::integer() const {
  const std::optional<int64_t> value = parse_integer(text());
  if (!value || !std::in_range<int>(*value)) fail("expected a whole number here");
  return static_cast<int>(*value);
}

double Yaml::number() const {
  const Value value = parse_number(text()).value_or(literal());
  if (!value.is_constant_number()) fail("expected a number here");
  return value.number().real();
}

bool Yaml::boolean() const {
  const Value value = literal();
  if (value.kind() != Value::Kind::boolean) fail("expected true or false here");
  return value.size() == 1;
}

const std::vector<Yaml>& Yaml::items() const {
  if (kind != Kind::sequence && kind != Kind::null) fail("expected a list here");
  return children;
}

std::span<const Yaml> Yaml::one_or_more() const {
  return kind == Kind::scalar ? std::span(this, 1) : std::span(items());
}

std::vector<Yaml::Entry> Yaml::entries() const {
  if (kind != Kind::map && kind != Kind::null) fail("expected keys with values here");
  std::vector<Entry> all;
  for (size_t i = 0; i < keys.size(); ++i) all.emplace_back(keys[i], children[i]);
  return all;
}

}  // namespace opweave::core
