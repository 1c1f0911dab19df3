// The last stage: the draft is emitted once more, node by node, for the opset and the target.
#include <fmt/format.h>
#include <fmt/ranges.h>

#include "core/fit/emit_anew.hpp"
#include "core/fit/fitter.hpp"

namespace opweave::core {
namespace {

void report_unfit(Emitter& emitter, const Target& target, const Node& node, const Types& types,
                  const Declined& declined) {
  Report& report = emitter.journal().report;
  const Step* step = report.find_step(node.step);
  if (step != nullptr && step->outcome == Step::Outcome::failed) return;
  const Model& model = emitter.model();
  bool has_denied_dtype = target.denies(types[0].dtype);
  std::vector<std::string> inputs;
  for (const TensorId id : node.inputs) {
    inputs.push_back(id != no_tensor ? format(model[id].type, model.sizes) : "None");
    has_denied_dtype |= id != no_tensor && target.denies(model[id].type.dtype);
  }
  // An op that is unsupported may be tried again in pieces, which would have the same dtype.
  report.fail(
      node.step,
      {.code = has_denied_dtype ? "target" : "unsupported-op",
       .message = fmt::format("cannot translate {} to opset {}",
                              step != nullptr ? step->op : "the model", model.opset),
       .details = {fmt::format("node: {}({})", node.op, fmt::join(inputs, ", ")), declined.what()},
       .help = declined.help(),
       .breaks_rule = !declined.help().empty()});
}

}  // namespace

void fit_graph(Emitter& emitter, const Target& target) {
  const auto fit = [&](const Node& node, const Types& types) {
    const Emitter::Mark start = emitter.mark();
    Tensors outputs;
    const auto declined = catch_decline([&] { outputs = emitter.emit(node, types); });
    if (!declined) return outputs;
    emitter.roll_back(start);
    report_unfit(emitter, target, node, types, *declined);
    // A stand-in, so that one run finds all that does not fit.
    return emitter.append({}, types);
  };
  const auto declined = catch_decline([&] { emit_anew(emitter, fit); });
  if (!declined || emitter.journal().report.has_errors()) return;
  emitter.journal().report.fail(
      emitter.journal().step,
      {.code = "unsupported-op",
       .message = fmt::format("cannot fit the model to opset {}", emitter.model().opset),
       .details = {declined->what()},
       .help = declined->help()});
}

}  // namespace opweave::core
