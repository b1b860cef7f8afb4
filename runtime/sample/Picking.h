#ifndef GNNC_RUNTIME_SAMPLE_PICKING_H
#define GNNC_RUNTIME_SAMPLE_PICKING_H

#include "runtime/graph/Rows.h"
#include "runtime/support/Random.h"

namespace gnnc {

/// Fills `Out` with distinct numbers below `Count`, which is at least as many.
/// Every subset is as likely, and the time does not grow with `Count`.
void pickDistinct(int64_t Count, Random Draws, std::span<int32_t> Out);

} // namespace gnnc

#endif
