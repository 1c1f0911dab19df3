// PyTorch's wrapper that makes a writing op pure.
#include "core/replay/higher_order.hpp"

namespace opweave::core {
namespace {

class Functionalized {
 public:
  Functionalized(Session& session, const Operation& wrapper)
      : session_(session), wrapper_(wrapper) {}

  std::optional<Operand> run() {
    if (wrapper_.arguments.empty() || wrapper_.arguments[0].value.kind() != Value::Kind::string)
      return std::nullopt;
    Operation inner{.op = wrapper_.arguments[0].value.text(), .step = wrapper_.step};
    const Signature* signature = session_.registry().signature(inner.op);
    session_.journal().report.steps[wrapper_.step].op = inner.op;
    if (signature == nullptr) {
      session_.store().failures().insist(
          {.code = "unsupported-op",
           .message = "cannot translate " + inner.op + ", which no plugin knows",
           .help = "declare its signature in a plugin"});
      return std::nullopt;
    }
    if (const Operand* all = find("_all_bases")) {
      for (const Operand& base : all->flattened()) copies_.push_back(copy(base));
    }
    for (const Parameter& parameter : signature->parameters) {
      const Operand* given = find(parameter.name);
      if (given == nullptr && !parameter.is_written) continue;
      inner.keywords.emplace_back(parameter.name);
      if (given != nullptr && parameter.is_written) copies_.push_back(copy(*given));
      inner.arguments.push_back(given == nullptr       ? written(parameter)
                                : parameter.is_written ? copies_.back()
                                                       : *given);
    }
    const Operands copies = Operand::of_list(copies_).flattened();
    const auto own = static_cast<ptrdiff_t>(wrapper_.results.size() -
                                            std::min(copies.size(), wrapper_.results.size()));
    if (!signature->returns.empty())
      inner.results.assign(wrapper_.results.begin(), wrapper_.results.begin() + own);
    Operands results = session_.call(inner).flattened();
    results.resize(own);
    results.insert(results.end(), copies.begin(), copies.end());
    return Operand::of_list(std::move(results));
  }

 private:
  const Operand* find(std::string_view keyword) const {
    const auto found = std::ranges::find(wrapper_.keywords, keyword);
    return found == wrapper_.keywords.end()
               ? nullptr
               : &wrapper_.arguments[found - wrapper_.keywords.begin()];
  }

  Operand copy(const Operand& operand) {
    return session_.store().hold(session_.store().read(operand), operand.tensor != nullptr
                                                                     ? operand.tensor->view->layout
                                                                     : std::nullopt);
  }

  Operand written(const Parameter& parameter) {
    const std::string prefix = "_" + parameter.name + "_";
    const Operand* length = find(prefix + "length");
    if (length == nullptr) return view_of_base(prefix);
    if (!length->value.is_constant_int()) return {};
    Operands items;
    for (int64_t i = 0; i < std::min(length->value.size().value(), std::ssize(wrapper_.arguments));
         ++i) {
      items.push_back(view_of_base(prefix + std::to_string(i) + "_"));
    }
    return Operand::of_list(std::move(items));
  }

  Operand view_of_base(const std::string& prefix) {
    const Operand* index = find(prefix + "base_index");
    if (index == nullptr || !index->value.is_constant_int() ||
        static_cast<size_t>(index->value.size().value()) >= copies_.size())
      return {};
    Operation view{.op = "",
                   .arguments = {copies_[index->value.size().value()]},
                   .results = {{}},
                   .step = wrapper_.step};
    const auto take = [&](const char* op, std::initializer_list<const char*> names) {
      for (const char* name : names) {
        const Operand* part = find(prefix + name);
        if (part == nullptr) return;
        view.op = op;
        view.arguments.push_back(*part);
      }
    };
    take("aten::slice.Tensor", {"slice_dim", "slice_start", "slice_end"});
    take("aten::as_strided", {"size", "stride", "storage_offset"});
    if (view.op.empty()) return view.arguments[0];
    if (view.op == "aten::as_strided") {
      Layout& layout = view.results[0].layout.emplace();
      for (const Value& size : values_within(view.arguments[1]))
        layout.sizes.push_back(size.size());
      for (const Value& stride : values_within(view.arguments[2]))
        layout.strides.push_back(stride.size());
    }
    return session_.call(view);
  }

  Session& session_;
  const Operation& wrapper_;
  Operands copies_;
};

}  // namespace

std::optional<Operand> run_functionalized(Session& session, const Operation& operation) {
  return Functionalized(session, operation).run();
}

}  // namespace opweave::core
