#include "runtime/feed/collate/GraphSource.h"

#include "runtime/data/Shards.h"

namespace gnnc {
namespace {

class CollatedGraphs final : public Structure {
public:
  CollatedGraphs(const plan::Plan &Plan, const data::Dataset &Data,
                 const PackedGraphs &Packed, const LinkData *Scored,
                 Indexer &Ops)
      : Structure(Plan, Data, &Ops), Packed(Packed), Scored(Scored) {}

  void start(const BatchColumns &Batch) override {
    selection().selectGraphs(Packed, spanOf(Batch.Own));
    selectLinks(Scored
                    ? Scored->list(Ops, Scored->training(),
                                   columnOf(selection().ids(Scored->table())),
                                   Scored->options().Negatives,
                                   &Batch.Draws->Negatives)
                    : LinkColumns());
    if (!Scored)
      return;
    for (bool Source : {false, true}) {
      RowSpan Held = selection().ids(Scored->endTable(Source));
      RowOfNode.resize(std::max<size_t>(
          RowOfNode.size(), dataset().Tables[Scored->endTable(Source)].Rows));
      Ops.forEach({std::ssize(Held)}, Invert{Held.data(), RowOfNode.data()});
      int32_t *Nodes = Source ? Links.Sources : Links.Destinations;
      Ops.forEach(Links.Size,
                  Take<int32_t>{RowOfNode.data(), Nodes, -1, Nodes});
    }
  }

private:
  const PackedGraphs &Packed;
  const LinkData *Scored;
  RowList RowOfNode;
};

class GraphSource final : public BatchSource {
public:
  GraphSource(const plan::Plan &Plan, const plan::Program &Program,
              const data::Dataset &Data, const PackedGraphs &Packed,
              const std::shared_ptr<BatchOrder> &Given, RowSpan Graphs,
              const LinkData *Links, std::optional<ResidentGraphs> &Resident)
      : BatchSource(Given), Plan(Plan), Program(Program), Data(Data),
        Packed(Packed), Links(Links), Resident(Resident) {
    for (int Table = 0; Table < std::ssize(Data.Tables); ++Table) {
      int64_t &Most = MostInGraph.emplace_back();
      for (int32_t Graph : Packed.holds(Table) ? Graphs : RowSpan())
        Most = std::max<int64_t>(Most, Packed.size(Table, Graph));
    }
  }

  std::unique_ptr<Structure> newStructure(Indexer &Ops) const override {
    if (Ops.isHost())
      return std::make_unique<CollatedGraphs>(Plan, Data, Packed, Links, Ops);
    return Resident.value().newStructure(Program, Ops);
  }

  // The bound derives no set, so it is quick for a dataset that is far too big.
  bool suits(const Device &Target, const plan::Program &) const override {
    Sizes All(Plan);
    countTableRows(nullptr);
    for (SetId Set : Program.Sets)
      All.Rows[Set] = boundRows(Plan, Set, TableRows);
    size_t Bytes = 0;
    for (BufferId Id : Program.Inputs)
      Bytes += bufferBytes(Plan, Program.Buffers[Id], All);
    return !Links && std::ranges::max(All.Rows) <= INT32_MAX &&
           Bytes / 2 <= Target.freeBytes();
  }

  bool varies(SetId Set) const override {
    return isByGraph(Plan, Packed, combinedSetOf(Plan, Set));
  }
  bool boundsAreTight() const override { return false; }

  bool boundBatch(const BatchRequest *Request, std::span<const SetId> Sets,
                  PerSet<int64_t> &Rows) const override {
    countTableRows(Request);
    if (!Request)
      TableRows[Packed.graphTable()] = Order->mostOwn();
    for (SetId Set : Sets)
      Rows[Set] = boundRows(Plan, Set, TableRows);
    return true;
  }

  int64_t longestGroup(MapId Map) const override {
    return Plan.Maps[Map].StaysInGraph
               ? boundRows(Plan, Plan.Maps[Map].From, MostInGraph)
               : INT64_MAX;
  }

private:
  /// Those of a batch, or of the dataset.
  void countTableRows(const BatchRequest *Request) const {
    TableRows.resize(Data.Tables.size());
    for (int Table = 0; Table < std::ssize(TableRows); ++Table) {
      bool Cut = Request && Packed.holds(Table);
      TableRows[Table] = Cut ? 0 : Data.Tables[Table].Rows;
      for (int32_t Graph : Cut ? RowSpan(Request->Own) : RowSpan())
        TableRows[Table] += Packed.size(Table, Graph);
    }
  }

  const plan::Plan &Plan;
  const plan::Program &Program;
  const data::Dataset &Data;
  const PackedGraphs &Packed;
  /// For each table, its most rows in one graph.
  std::vector<int64_t> MostInGraph;
  const LinkData *Links;
  std::optional<ResidentGraphs> &Resident;
  /// Scratch for the main thread.
  mutable std::vector<int64_t> TableRows;
};

} // namespace

RowBatches::Budget budgetOf(const data::Dataset &Data,
                            const PackedGraphs &Packed, BatchLimits Limits) {
  if (Limits.Nodes == 0 && Limits.Edges == 0)
    return {};
  struct GraphSize {
    int32_t Global, Nodes, Edges;
  };
  const data::Table &Graphs = Data.Tables[Packed.graphTable()];
  auto SizeOf = [&Data, &Packed, &Graphs](int32_t Graph) {
    GraphSize Own{data::globalRow(Graphs, Graph), 0, 0};
    for (int Table = 0; Table < std::ssize(Data.Tables); ++Table)
      if (Packed.holds(Table) && Table != Packed.graphTable())
        (Data.Tables[Table].Kind == plan::TableKind::Nodes ? Own.Nodes
                                                           : Own.Edges) +=
            Packed.size(Table, Graph);
    return Own;
  };
  // A lone dataset has every graph at hand, and needs no list.
  std::vector<GraphSize> All;
  for (int32_t Row = 0; Data.Part && Row < data::ownedRows(Graphs); ++Row)
    All.push_back(SizeOf(Row));
  All = Data.Peers->gather<GraphSize>(All);
  std::ranges::sort(All, {}, &GraphSize::Global);
  return [SizeOf, All = std::move(All), Limits,
          Used = BatchLimits()](int32_t Graph, bool Starts) mutable {
    GraphSize Size = All.empty() ? SizeOf(Graph) : All[Graph];
    BatchLimits Own{0, Size.Nodes, Size.Edges};
    Used = {0, Used.Nodes + Own.Nodes, Used.Edges + Own.Edges};
    Starts |= (Limits.Nodes > 0 && Used.Nodes > Limits.Nodes) ||
              (Limits.Edges > 0 && Used.Edges > Limits.Edges);
    Used = Starts ? Own : Used;
    return Starts;
  };
}

std::unique_ptr<BatchSource>
batchesOfGraphs(const plan::Plan &Plan, const plan::Program &Program,
                const data::Dataset &Data, const PackedGraphs &Packed,
                const std::shared_ptr<BatchOrder> &Batches, RowSpan Graphs,
                const LinkData *Links,
                std::optional<ResidentGraphs> &Resident) {
  return std::make_unique<GraphSource>(Plan, Program, Data, Packed, Batches,
                                       Graphs, Links, Resident);
}

} // namespace gnnc
