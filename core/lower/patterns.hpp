// Matches patterns against the ops that computed a call's arguments.
#pragma once

#include "core/lower/dispatch.hpp"

namespace opweave::core {

/// The patterns that end in this call, each with its variables bound, best first.
std::vector<Candidate> match_patterns(Lowering& lowering, const Call& call);

/// Notes that an op of the program gave this result.
void note_producer(Lowering& lowering, const Call& call, const Value& result);

}  // namespace opweave::core
