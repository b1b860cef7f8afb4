#ifndef GNNC_RUNTIME_FEED_COLLATE_GRAPHBATCHES_H
#define GNNC_RUNTIME_FEED_COLLATE_GRAPHBATCHES_H

#include "runtime/device/Ranks.h"
#include "runtime/feed/BatchSource.h"

#include <optional>

namespace gnnc {

/// The most that a batch may hold, in rows of the input tables. 0 is no limit.
/// A graph that is over a limit by itself makes a batch of its own.
struct BatchLimits {
  int64_t Graphs = 0, Nodes = 0, Edges = 0;

  bool any() const { return Graphs > 0 || Nodes > 0 || Edges > 0; }
};

/// Cuts a list of graphs into the batches of one epoch.
class GraphBatches final : public BatchOrder {
public:
  /// `Graphs` is in increasing order. With no seed, every epoch keeps that
  /// order.
  GraphBatches(const data::Dataset &Data, const PackedGraphs &Packed,
               RowList Graphs, BatchLimits Limits, std::optional<uint64_t> Seed,
               RankInJob Self = {});

  int64_t arrange(uint64_t Epoch) override;
  void request(int64_t Batch, BatchRequest &Out) const override;
  bool shuffles() const override { return Seed.has_value(); }
  int64_t mostOwn() const override;

  /// For each table, its most rows in one graph.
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
  RankInJob Self;
  /// The tables of the graph set.
  std::vector<int> Tables;
  std::vector<bool> Chosen;
  std::vector<int64_t> MostInGraph;
};

} // namespace gnnc

#endif
