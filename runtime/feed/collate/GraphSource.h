#ifndef GNNC_RUNTIME_FEED_COLLATE_GRAPHSOURCE_H
#define GNNC_RUNTIME_FEED_COLLATE_GRAPHSOURCE_H

#include "runtime/feed/RowBatches.h"
#include "runtime/feed/collate/ResidentGraphs.h"
#include "runtime/feed/links/LinkData.h"

namespace gnnc {

/// The most that a batch may hold, in rows of the input tables. 0 is no limit.
/// A graph that is over a limit by itself makes a batch of its own.
struct BatchLimits {
  int64_t Graphs = 0, Nodes = 0, Edges = 0;

  bool any() const { return Graphs > 0 || Nodes > 0 || Edges > 0; }
};

/// For the limits on nodes and edges. It takes a graph's global number, so on
/// parts all ranks call this at once.
RowBatches::Budget budgetOf(const data::Dataset &Data,
                            const PackedGraphs &Packed, BatchLimits Limits);

/// Batches of some of `Graphs`, each whole. With `Links`, each also scores all
/// their training edges. A device cuts them from `Resident`, which is there
/// whenever it asks. All must outlive the source.
std::unique_ptr<BatchSource>
batchesOfGraphs(const plan::Plan &Plan, const plan::Program &Program,
                const data::Dataset &Data, const PackedGraphs &Packed,
                const std::shared_ptr<BatchOrder> &Batches, RowSpan Graphs,
                const LinkData *Links, std::optional<ResidentGraphs> &Resident);

} // namespace gnnc

#endif
