// Makes a graph smaller, in passes over its arcs.

#ifndef GNNC_IMPORTER_PARTITION_COARSEN_H
#define GNNC_IMPORTER_PARTITION_COARSEN_H

#include "importer/partition/WeightedGraph.h"
#include "runtime/support/Random.h"

namespace gnnc::importer {

struct Clusters {
  /// The cluster of each vertex, pinned.
  Array<int32_t> Of;
  int32_t Count = 0;
};

/// Clusters of a few vertices that are closely tied. None of two or more has
/// over `LargestShare` of any load.
Clusters findClusters(const WeightedGraph &Graph, double LargestShare,
                      Random Draws);

/// A vertex for each cluster, and an edge for all those between two.
WeightedGraph contractClusters(const WeightedGraph &Fine,
                               const Clusters &Groups);

/// The same graph with no loops or repeated arcs.
WeightedGraph mergeArcs(const WeightedGraph &Graph);

/// Leaves about `Arcs` of a contracted graph's arcs, if it has more.
void keepHeaviestArcs(WeightedGraph &Graph, int64_t Arcs, Random Draws);

} // namespace gnnc::importer

#endif
