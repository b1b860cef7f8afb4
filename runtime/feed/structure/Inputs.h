// What a plan's inputs ask of a dataset.

#ifndef GNNC_RUNTIME_FEED_STRUCTURE_INPUTS_H
#define GNNC_RUNTIME_FEED_STRUCTURE_INPUTS_H

#include "runtime/abi/SetInfo.h"
#include "runtime/abi/TimeValue.h"
#include "runtime/data/Dataset.h"

namespace gnnc {

/// An input that is worked out from times.
struct TimeInput {
  plan::TimeValue Value;
  SetId Set;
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

/// Throws an Error if any row of a field is too big for the input's type.
void checkInputFits(const plan::Plan &Plan, const data::Dataset &Data,
                    const plan::Buffer &Input);

} // namespace gnnc

#endif
