// The inputs that are worked out from times: see runtime/abi/TimeValue.h.

#ifndef GNNC_RUNTIME_GRAPH_TIMEINPUTS_H
#define GNNC_RUNTIME_GRAPH_TIMEINPUTS_H

#include "runtime/abi/TimeValue.h"
#include "runtime/graph/Structure.h"

namespace gnnc {

struct TimeInput {
  plan::TimeValue Value;
  int Set;
};

/// Nothing for any other buffer.
std::optional<TimeInput> asTimeInput(const plan::Buffer &Buffer);

/// Those of the programs for the whole graph, which the others only repeat.
std::vector<TimeInput> timeInputsOf(const plan::Plan &Plan);

bool readsAges(const plan::Plan &Plan);

/// The time of a seed that has none of its own: the first that sees every dated
/// row under the bound `Time`.
int64_t presentTime(const plan::Plan &Plan, const data::Dataset &Data,
                    std::string_view Time);

/// Builds the structure that `writeTimeInput` will read.
void prepareTimeInput(Structure &Graph, const TimeInput &Input);
void writeTimeInput(Structure &Graph, const TimeInput &Input, float *To);

} // namespace gnnc

#endif
