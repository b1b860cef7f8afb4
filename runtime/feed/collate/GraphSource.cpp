#include "runtime/feed/collate/GraphSource.h"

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
              std::shared_ptr<GraphBatches> Given, const LinkData *Links,
              std::optional<ResidentGraphs> &Resident)
      : BatchSource(Given), Plan(Plan), Program(Program), Data(Data),
        Packed(Packed), Batches(std::move(Given)), Links(Links),
        Resident(Resident) {}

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
      TableRows[Packed.graphTable()] = Batches->mostOwn();
    for (SetId Set : Sets)
      Rows[Set] = boundRows(Plan, Set, TableRows);
    return true;
  }

  int64_t longestGroup(MapId Map) const override {
    return staysInGraph(Plan, Packed, Map)
               ? boundRows(Plan, Plan.Maps[Map].From, Batches->mostInGraph())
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
  std::shared_ptr<GraphBatches> Batches;
  const LinkData *Links;
  std::optional<ResidentGraphs> &Resident;
  /// Scratch for the main thread.
  mutable std::vector<int64_t> TableRows;
};

} // namespace

std::unique_ptr<BatchSource>
batchesOfGraphs(const plan::Plan &Plan, const plan::Program &Program,
                const data::Dataset &Data, const PackedGraphs &Packed,
                std::shared_ptr<GraphBatches> Batches, const LinkData *Links,
                std::optional<ResidentGraphs> &Resident) {
  return std::make_unique<GraphSource>(Plan, Program, Data, Packed,
                                       std::move(Batches), Links, Resident);
}

} // namespace gnnc
