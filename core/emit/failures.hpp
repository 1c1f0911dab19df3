// What could not be lowered. A stand-in node takes its place and lowering goes on, so that one run
// finds every failure, and those that no output depends on do no harm.
#pragma once

#include "core/emit/expected.hpp"

namespace opweave::core {

class Failures {
 public:
  explicit Failures(Emitter& emitter) : emitter_(emitter) {}

  /// Values to go on with, one for each of `expected`. The diagnostic is of the present step.
  Values stand_in(Diagnostic diagnostic, const Values& arguments,
                  const std::vector<Expected>& expected);
  /// The same with no diagnostic, for an op that fails only because one before it did.
  Values follow(const Values& arguments, const std::vector<Expected>& expected) {
    return append(-1, arguments, expected);
  }
  /// A failure that counts whether or not an output depends on it.
  void insist(Diagnostic diagnostic) {
    diagnostic.step = emitter_.journal().step;
    certain_.push_back(std::move(diagnostic));
  }
  /// How many there have been, whether or not they count.
  size_t count() const { return possible_.size() + certain_.size(); }
  size_t certain_count() const { return certain_.size(); }
  void forget_certain_since(size_t count) { certain_.resize(count); }
  /// Whether a value is a stand-in of which too little is known to go on with.
  bool is_opaque(const Value& value) const;

  /// Once dead nodes are gone: puts the failures that remain into the report, and settles what
  /// became of each step.
  void report();

 private:
  Values append(int64_t failure, const Values& arguments, const std::vector<Expected>& expected);

  Emitter& emitter_;
  std::vector<Diagnostic> possible_;
  std::vector<Diagnostic> certain_;
  std::set<TensorId> opaque_;
};

}  // namespace opweave::core
