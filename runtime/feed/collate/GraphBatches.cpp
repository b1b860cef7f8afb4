#include "runtime/feed/collate/GraphBatches.h"

namespace gnnc {

GraphBatches::GraphBatches(const data::Dataset &Data,
                           const PackedGraphs &Packed, RowList Graphs,
                           BatchLimits Limits, std::optional<uint64_t> Seed,
                           RankInJob Self)
    : Data(Data), Packed(Packed), Graphs(std::move(Graphs)), Limits(Limits),
      Seed(Seed), Self(Self), Chosen(Packed.graphCount()) {
  for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
    MostInGraph.push_back(Packed.holds(Table) ? 0 : Data.Tables[Table].Rows);
    if (Packed.holds(Table))
      Tables.push_back(Table);
  }
  for (int32_t Graph : this->Graphs) {
    Chosen[Graph] = true;
    for (int Table : Tables)
      MostInGraph[Table] =
          std::max<int64_t>(MostInGraph[Table], Packed.size(Table, Graph));
  }
}

int64_t GraphBatches::arrange(uint64_t Epoch) {
  if (!Arranged || (Seed && *Arranged != Epoch)) {
    if (Seed)
      shuffle(Epoch);
    cut();
    Arranged = Epoch;
  }
  return std::ssize(Starts) - 1;
}

void GraphBatches::request(int64_t Batch, BatchRequest &Out) const {
  RowSpan Share = Self.shareOf(RowSpan(Graphs.data() + Starts[Batch],
                                       Graphs.data() + Starts[Batch + 1]));
  Out.Own.assign(Share.begin(), Share.end());
  Out.Draws.Negatives = Random(Seed.value_or(0)).of(*Arranged).of(~0ULL);
}

int64_t GraphBatches::mostOwn() const {
  return Self.largestShareOf(std::min(
      std::ssize(Graphs), Limits.Graphs > 0 ? Limits.Graphs : INT64_MAX));
}

void GraphBatches::shuffle(uint64_t Epoch) {
  Random Draws = Random(*Seed).of(Epoch);
  int64_t Placed = 0;
  for (int32_t Graph = 0; Graph < Packed.graphCount(); ++Graph) {
    if (!Chosen[Graph])
      continue;
    Graphs[Placed] = Graph;
    std::swap(Graphs[Placed], Graphs[Draws.below(Placed + 1)]);
    ++Placed;
  }
}

BatchLimits GraphBatches::sizeOf(int32_t Graph) const {
  BatchLimits Size{.Graphs = 1};
  for (int Table : Tables) {
    if (Data.Tables[Table].Kind == plan::TableKind::Nodes)
      Size.Nodes += Packed.size(Table, Graph);
    else if (Data.Tables[Table].Kind == plan::TableKind::Edges)
      Size.Edges += Packed.size(Table, Graph);
  }
  return Size;
}

void GraphBatches::cut() {
  auto Over = [](int64_t Used, int64_t Limit) {
    return Limit > 0 && Used > Limit;
  };
  Starts.clear();
  BatchLimits Used;
  for (int32_t Position = 0; Position < std::ssize(Graphs); ++Position) {
    BatchLimits Size = sizeOf(Graphs[Position]);
    Used = {Used.Graphs + 1, Used.Nodes + Size.Nodes, Used.Edges + Size.Edges};
    if (Position == 0 || Over(Used.Graphs, Limits.Graphs) ||
        Over(Used.Nodes, Limits.Nodes) || Over(Used.Edges, Limits.Edges)) {
      Starts.push_back(Position);
      Used = Size;
    }
  }
  Starts.push_back(static_cast<int32_t>(Graphs.size()));
}

} // namespace gnnc
