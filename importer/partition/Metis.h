#ifndef GNNC_IMPORTER_PARTITION_METIS_H
#define GNNC_IMPORTER_PARTITION_METIS_H

#include "importer/partition/WeightedGraph.h"
#include "runtime/support/Random.h"

namespace gnnc::importer {

/// The most arcs that METIS can be given in `Bytes`, with this many vertices.
/// It is negative if even the vertices are too many.
int64_t arcsForMetis(int64_t Vertices, uint64_t Bytes);

/// The part of each vertex, pinned. `Graph` has no loops or repeated arcs. The
/// parts may be out of balance: by far, if the graph is tiny or has no arcs.
Array<Owner> cutWithMetis(const WeightedGraph &Graph, int Parts, Random Draws);

} // namespace gnnc::importer

#endif
