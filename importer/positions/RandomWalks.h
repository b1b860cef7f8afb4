#ifndef GNNC_IMPORTER_POSITIONS_RANDOMWALKS_H
#define GNNC_IMPORTER_POSITIONS_RANDOMWALKS_H

#include "importer/positions/NodeMatrix.h"
#include "runtime/support/Array.h"

#include <functional>

namespace gnnc::importer {

/// For each node, the chance that a walk from it is back there after 1, 2, ...
/// `Steps` steps. `Progress` is told how many nodes are done. Throws a
/// LimitError, before much is done, if that would take too long.
Array<float> returnChances(const EndPairs &Edges, int64_t Nodes, int Steps,
                           const std::function<void(int64_t)> &Progress);

} // namespace gnnc::importer

#endif
