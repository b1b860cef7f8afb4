// Batches of links whose encoder needs no sampling.

#ifndef GNNC_RUNTIME_LINKS_LINKSOURCES_H
#define GNNC_RUNTIME_LINKS_LINKSOURCES_H

#include "runtime/batch/BatchPlan.h"
#include "runtime/links/LinkBatches.h"
#include "runtime/stream/BatchSource.h"

namespace gnnc {

/// Every step encodes the whole graph, less any hidden edges.
std::unique_ptr<BatchSource>
linksOnWholeGraph(const plan::Plan &Plan, const data::Dataset &Data,
                  const LinkData &Links, std::unique_ptr<LinkBatches> Batches);

/// Every step encodes some graphs, and scores all their training edges.
std::unique_ptr<BatchSource> linksInGraphs(const plan::Plan &Plan,
                                           const data::Dataset &Data,
                                           const LinkData &Links,
                                           const PackedGraphs &Packed,
                                           BatchPlan Batches, uint64_t Seed);

} // namespace gnnc

#endif
