#ifndef GNNC_IMPORTER_PARTITION_REFINE_H
#define GNNC_IMPORTER_PARTITION_REFINE_H

#include "importer/partition/WeightedGraph.h"
#include "runtime/support/Random.h"

namespace gnnc::importer {

/// As multiples of the mean: the load that a part may have at no cost, and the
/// most that it should have.
inline constexpr double EasyLoad = 1.02, MostLoad = 1.03;

/// Moves vertices between parts, in passes over the arcs, to bring every load
/// within `MostLoad` and to cut less weight. Its time is linear in the graph.
void refineCut(const WeightedGraph &Graph, int Parts, Array<Owner> &Owners,
               Random Draws);

} // namespace gnnc::importer

#endif
