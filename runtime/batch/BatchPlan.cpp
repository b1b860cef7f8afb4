#include "runtime/batch/BatchPlan.h"

#include "runtime/support/Random.h"

namespace gnnc {

BatchPlan::BatchPlan(const data::Dataset &Data, const PackedGraphs &Packed,
                     RowList Graphs, BatchLimits Limits,
                     std::optional<uint64_t> Seed, RankPlace Place)
    : Data(Data), Packed(Packed), Graphs(std::move(Graphs)), Limits(Limits),
      Seed(Seed), Own(Place), Chosen(Packed.graphCount()) {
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
  arrange(0);
}

void BatchPlan::arrange(uint64_t Epoch) {
  if (Arranged && (!Seed || *Arranged == Epoch))
    return;
  if (Seed)
    shuffle(Epoch);
  cut();
  Arranged = Epoch;
}

void BatchPlan::shuffle(uint64_t Epoch) {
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

BatchLimits BatchPlan::sizeOf(int32_t Graph) const {
  BatchLimits Size{.Graphs = 1};
  for (int Table : Tables) {
    if (Data.Tables[Table].Kind == plan::TableKind::Nodes)
      Size.Nodes += Packed.size(Table, Graph);
    else if (Data.Tables[Table].Kind == plan::TableKind::Edges)
      Size.Edges += Packed.size(Table, Graph);
  }
  return Size;
}

void BatchPlan::cut() {
  auto Over = [](int64_t Used, int64_t Limit) {
    return Limit > 0 && Used > Limit;
  };
  Starts.clear();
  BatchLimits Used;
  for (int32_t Place = 0; Place < std::ssize(Graphs); ++Place) {
    BatchLimits Size = sizeOf(Graphs[Place]);
    Used = {Used.Graphs + 1, Used.Nodes + Size.Nodes, Used.Edges + Size.Edges};
    if (Place == 0 || Over(Used.Graphs, Limits.Graphs) ||
        Over(Used.Nodes, Limits.Nodes) || Over(Used.Edges, Limits.Edges)) {
      Starts.push_back(Place);
      Used = Size;
    }
  }
  Starts.push_back(static_cast<int32_t>(Graphs.size()));

  MostInBatch = MostInGraph;
  for (int Table : Tables) {
    for (int64_t Batch = 0; Batch < size(); ++Batch) {
      int64_t Rows = 0;
      for (int32_t Graph : (*this)[Batch])
        Rows += Packed.size(Table, Graph);
      MostInBatch[Table] = std::max(MostInBatch[Table], Rows);
    }
  }
}

} // namespace gnnc
