// Sorts edges by the node at one end, within the memory budget.

#ifndef GNNC_RUNTIME_DATA_GROUPING_H
#define GNNC_RUNTIME_DATA_GROUPING_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Where each node's group starts among `Ends`, sorted, and then their number.
Array<int64_t> groupOffsets(std::span<const NodeId> Ends, int64_t Nodes);

/// The edges of each node.
Adjacency groupEdges(std::span<const NodeId> Ends, int64_t Nodes);

/// Has `Edges` build each of its two directions when that is first used.
void groupOnDemand(const Dataset &Data, Table &Edges);

/// The other ends of each node's edges. `Offsets` is from `groupOffsets`.
Array<NodeId> groupNeighbours(std::span<const NodeId> Ends,
                              std::span<const int64_t> Offsets,
                              std::span<const NodeId> OtherEnds);

} // namespace gnnc::data

#endif
