#ifndef GNNC_RUNTIME_BATCH_BATCHPLAN_H
#define GNNC_RUNTIME_BATCH_BATCHPLAN_H

#include "runtime/device/Ranks.h"
#include "runtime/graph/PackedGraphs.h"

#include <optional>

namespace gnnc {

/// The most that a batch may hold, in rows of the input tables. 0 is no limit.
/// A graph that is over a limit by itself makes a batch of its own.
struct BatchLimits {
  int64_t Graphs = 0, Nodes = 0, Edges = 0;

  bool any() const { return Graphs > 0 || Nodes > 0 || Edges > 0; }
};

/// Cuts a list of graphs into the batches of one epoch.
class BatchPlan {
public:
  /// `Graphs` is in increasing order. With no seed, every epoch keeps that
  /// order.
  BatchPlan(const data::Dataset &Data, const PackedGraphs &Packed,
            RowList Graphs, BatchLimits Limits, std::optional<uint64_t> Seed,
            RankPlace Place = {});

  /// The result depends on the seed and `Epoch` alone.
  void arrange(uint64_t Epoch);

  const BatchLimits &limits() const { return Limits; }
  int64_t size() const { return std::ssize(Starts) - 1; }
  bool shuffles() const { return Seed.has_value(); }
  /// This rank's share of a batch.
  RowSpan operator[](int64_t Batch) const {
    return Own.shareOf(RowSpan(Graphs.data() + Starts[Batch],
                               Graphs.data() + Starts[Batch + 1]));
  }

  /// For each table, its most rows in a batch of this epoch, and in one graph.
  std::span<const int64_t> mostInBatch() const { return MostInBatch; }
  std::span<const int64_t> mostInGraph() const { return MostInGraph; }

private:
  void shuffle(uint64_t Epoch);
  void cut();
  BatchLimits sizeOf(int32_t Graph) const;

  const data::Dataset &Data;
  const PackedGraphs &Packed;
  RowList Graphs, Starts;
  BatchLimits Limits;
  std::optional<uint64_t> Seed, Arranged;
  RankPlace Own;
  /// The tables of the graph set.
  std::vector<int> Tables;
  std::vector<bool> Chosen;
  std::vector<int64_t> MostInBatch, MostInGraph;
};

} // namespace gnnc

#endif
