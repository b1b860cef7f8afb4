#ifndef GNNC_RUNTIME_FEED_COLLATE_GRAPHSOURCE_H
#define GNNC_RUNTIME_FEED_COLLATE_GRAPHSOURCE_H

#include "runtime/feed/collate/GraphBatches.h"
#include "runtime/feed/collate/ResidentGraphs.h"
#include "runtime/feed/links/LinkData.h"

namespace gnnc {

/// Batches of whole graphs. With `Links`, each also scores all their training
/// edges. A device cuts them from `Resident`, which is there whenever it asks.
/// All must outlive the source.
std::unique_ptr<BatchSource>
batchesOfGraphs(const plan::Plan &Plan, const plan::Program &Program,
                const data::Dataset &Data, const PackedGraphs &Packed,
                std::shared_ptr<GraphBatches> Batches, const LinkData *Links,
                std::optional<ResidentGraphs> &Resident);

} // namespace gnnc

#endif
