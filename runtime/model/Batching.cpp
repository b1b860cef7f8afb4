#include "runtime/model/Batching.h"

#include "runtime/data/Shards.h"
#include "runtime/feed/collate/OwnedGraphs.h"
#include "runtime/feed/remote/RemoteParameters.h"
#include "runtime/feed/remote/RemoteSample.h"
#include "runtime/feed/sample/Sample.h"
#include "runtime/support/Error.h"

namespace gnnc {
namespace {

using plan::Mode;
using plan::Role;

/// Seeds in a batch outside training, if no size is given.
constexpr int64_t SeedsAtOnce = 1024;

const data::Table *batchedTable(const Session &Model) {
  const plan::Plan &Plan = Model.plan();
  std::vector<int> Tables = lossTables(Plan);
  if (Plan.Seeds != plan::None)
    Tables = {rootTable(Plan, Plan.Seeds)};
  return Tables.empty() ? nullptr : &Model.dataset().Tables[Tables[0]];
}

bool batchesGraphs(const Session &Model) {
  const data::Table *Table = batchedTable(Model);
  return Table ? Table->Kind == plan::TableKind::Graphs
               : batchedGraphTable(Model.plan()) != plan::None;
}

/// Whether the batched set is the scored links.
bool batchesLinks(const Session &Model) {
  const plan::Plan &Plan = Model.plan();
  return Plan.Seeds != plan::None &&
         Plan.Sets[Plan.Sets[Plan.Seeds].Base].Kind == plan::SetKind::Links;
}

BatchLimits graphLimits(const Session &Model, const Batching &Wanted) {
  BatchLimits Limits = Wanted.Budget;
  if (batchesGraphs(Model) && Wanted.Size > 0)
    Limits.Graphs =
        Limits.Graphs > 0 ? std::min(Limits.Graphs, Wanted.Size) : Wanted.Size;
  return Limits;
}

void checkTrainable(const Session &Model, const Batching &Wanted) {
  if (Model.plan().Losses.empty())
    throw Error("the model has no loss, so it can only predict");
  if (Model.links() && Model.dataset().Part && Wanted.Budget.any())
    throw Error("on parts a link model takes batches of edges, not of graphs; "
                "give --batch-size and no limit on graphs, nodes or edges");
  bool Samples = Wanted.Neighbours.anyLimit() || !Wanted.Time.empty();
  if (Wanted.Budget.any() && !batchesGraphs(Model) &&
      (Wanted.Size > 0 || Samples))
    throw Error(
        "a step takes either whole graphs or a batch of rows; give "
        "--batch-size 0 --fanout=-1 with a limit on graphs, nodes or edges");
  if (graphLimits(Model, Wanted).any() && !Model.batchingObstacle().empty())
    throw Error("cannot train on batches of graphs, because " +
                Model.batchingObstacle() +
                "; give --batch-size 0 and no budget for one step an epoch");
  if (!Model.links() || !Model.links()->options().Hide)
    return;
  if (Wanted.Size == 0)
    throw Error(
        "`hide` keeps the scored pairs out of the messages, and with no "
        "batch_size those are all the edges; set batch_size, or write "
        "`hide = false` in `pairs`");
  if (Wanted.Budget.any())
    throw Error(
        "`hide` keeps the scored pairs out of the messages, and in a batch of "
        "graphs those are all the edges; write `hide = false` in `pairs`");
}

void checkSamplable(const Session &Model, const plan::Program &Program,
                    const Batching &Wanted) {
  const plan::Plan &Plan = Model.plan();
  if (Plan.Seeds == plan::None || Program.Results.empty()) {
    std::string Why =
        Plan.Seeds != plan::None
            ? "a metric or an output is not on the first loss's set"
            : Plan.NotSampledBecause;
    if (Model.links() && Model.dataset().Part)
      throw Error("on parts a link model goes by samples, and this one cannot, "
                  "because " +
                  (Why.empty() ? "its batches are whole graphs" : Why) + "; " +
                  (Plan.Seeds != plan::None && Program.Role != Role::Predict
                       ? "train with --eval-every 0, and evaluate on"
                       : "give") +
                  " the store that the parts were cut from");
    throw Error(
        "this model cannot be sampled, because " +
        (Why.empty() ? "its batches are whole graphs" : Why) +
        (Wanted.Time.empty()
             ? "; give --batch-size 0 --fanout=-1 to use the whole graph" +
                   std::string(
                       Model.batchingObstacle().empty()
                           ? ", and --batch-graphs N for batches of graphs"
                           : "")
             : "; a time bound needs that, so change the model. "
               "--batch-size 0 --fanout=-1 --time none uses the whole "
               "graph, later rows too"));
  }
  if (Model.links() && !batchesLinks(Model))
    throw Error(
        "a link model can be sampled only if its first loss is on its pairs");
}

/// Outside training, and with no time bound. Ranking is exact, and so is a
/// prediction that has outputs beside those on the pairs.
bool linksTakeFanout(const Session &Model, const Batching &Wanted,
                     const Pass &What) {
  return Wanted.EvalNeighbours.anyLimit() &&
         (What.Role == Role::Evaluate ||
          (What.Edges && batchesLinks(Model) &&
           Model.program(What.Role, Mode::Sampled).Results.size() ==
               Model.program(What.Role).Results.size()));
}

/// Whether a pass goes by seeds, each with a sample of its neighbours.
bool takesSamples(const Session &Model, const Batching &Wanted,
                  const Pass &What) {
  if (!Wanted.Time.empty() || (Model.links() && Model.dataset().Part))
    return true;
  if (What.Role == Role::Train)
    return Wanted.Neighbours.anyLimit() || (Wanted.Size > 0 && !Model.links() &&
                                            !graphLimits(Model, Wanted).any());
  if (Model.links())
    return linksTakeFanout(Model, Wanted, What);
  bool Can = !Model.program(What.Role, Mode::Sampled).Results.empty();
  return Wanted.EvalNeighbours.anyLimit() ||
         (Can && Wanted.InferInBatches && Wanted.Size > 0) ||
         (Can && What.Only &&
          2 * std::ssize(*What.Only) <= data::wholeRows(*batchedTable(Model)));
}

/// Whether a program has rows on parts that lie outside the batched graphs.
bool needsHalos(Session &Model, Role Wanted) {
  const plan::Plan &Plan = Model.plan();
  return Model.dataset().Part &&
         std::ranges::any_of(Model.program(Wanted).Sets, [&](SetId Set) {
           return isSharded(Plan, Set) &&
                  !isByGraph(Plan, Model.packed(), combinedSetOf(Plan, Set));
         });
}

/// Such a program can run on a part only as a batch of its graphs.
bool buildsSets(const plan::Program &Program) {
  return std::ranges::any_of(Program.Steps, [](const plan::Step &Step) {
    return static_cast<bool>(Step.Reads.Owners);
  });
}

/// Otherwise, whether it goes by batches of graphs.
bool takesGraphs(Session &Model, const Batching &Wanted, const Pass &What) {
  bool Trains = What.Role == Role::Train;
  if (Model.links())
    return Trains && Wanted.Budget.any();
  if (!Model.batchingObstacle().empty() ||
      !(graphLimits(Model, Wanted).any() ||
        (Model.dataset().Part && buildsSets(Model.program(What.Role))) ||
        (Trains && Model.peers().Self.Size > 1)))
    return false;
  if (Trains && needsHalos(Model, What.Role))
    throw Error("on parts, a model that trains on a graph set can require "
                "nothing of the rows outside it; train on the store");
  return !needsHalos(Model, What.Role);
}

/// The ranks share training and evaluation, and on parts prediction too.
RankInJob shareOf(Session &Model, const Pass &What) {
  return What.Role == Role::Train || What.Role == Role::Evaluate ||
                 Model.dataset().Part
             ? Model.peers().Self
             : RankInJob();
}

std::unique_ptr<BatchSource> graphsOf(Session &Model, const Batching &Wanted,
                                      const Pass &What) {
  const data::Dataset &Data = Model.dataset();
  const PackedGraphs &Packed = Model.packed();
  Coverage Rows = Model.links() ? Coverage::Training : What.Rows;
  BatchLimits Limits =
      Model.links() ? Wanted.Budget : graphLimits(Model, Wanted);
  RowList Graphs = graphsCovering(Model.plan(), Data, Packed, Rows);
  auto Arrange = [&](RowList All, RankInJob Self) {
    return std::make_shared<RowBatches>(std::move(All), Limits.Graphs,
                                        Model.options().Seed,
                                        /*Shuffles=*/Rows == Coverage::Training,
                                        Self, budgetOf(Data, Packed, Limits));
  };
  const plan::Program &Program = Model.program(What.Role);
  if (!Data.Part) {
    auto Order = Arrange(std::move(Graphs), shareOf(Model, What));
    return Model.collate(Program, Order, Order->rows());
  }
  const data::Table &Table = Data.Tables[Packed.graphTable()];
  std::erase_if(Graphs, [&](int32_t Row) { return !owns(Data, Table, Row); });
  return Model.collate(Program,
                       std::make_shared<OwnedGraphs>(
                           Table, std::ssize(Graphs),
                           Arrange(gatherGlobalRows(Data, Table, Graphs), {})),
                       Graphs);
}

/// The part that owns each row of a table of the skeleton.
std::function<int(int32_t)> partsOf(const Session &Model,
                                    const data::Table &Whole) {
  bool AreEdges = Whole.Kind == plan::TableKind::Edges;
  const data::Table &Nodes =
      AreEdges ? Model.dataset().Tables[Whole.DestinationTable]
               : Model.dataset().table(Whole.Name);
  return [AreEdges, Ends = asRows(Whole.Destinations),
          Owners = Nodes.InPart->Owners->span()](int32_t Row) {
    return Owners[AreEdges ? Ends[Row] : Row];
  };
}

/// `Usual` is the size outside training, if the pass does not sample.
RowBatches batchesOf(Session &Model, const Batching &Wanted, const Pass &What,
                     const data::Table &From, RowList Rows, int64_t Usual = 0) {
  bool Trains = What.Role == Role::Train;
  int64_t Size = Trains || Wanted.Size > 0 ? Wanted.Size : SeedsAtOnce;
  RowBatches Batches(std::move(Rows), !Trains && Usual > 0 ? Usual : Size,
                     Model.options().Seed, /*Shuffles=*/Trains,
                     shareOf(Model, What));
  if (Model.dataset().Part)
    Batches.PartOf = partsOf(Model, From);
  return Batches;
}

// Seeds share their neighbours' values only within a batch and at one time, so
// exact inference takes them by time.
std::shared_ptr<BatchOrder> seedsOf(Session &Model, const Batching &Wanted,
                                    const Pass &What) {
  const data::Table &Table =
      Model.skeleton().dataset().table(batchedTable(Model)->Name);
  RowList Rows = What.Only ? *What.Only : rowsCovering(Table, What.Rows);
  std::span<const int64_t> Times = data::timesOf(Table, Wanted.Time);
  if (What.Role != Role::Train && !Times.empty() &&
      !Wanted.EvalNeighbours.anyLimit())
    std::ranges::sort(Rows, {},
                      [&](int32_t Row) { return std::pair(Times[Row], Row); });
  return std::make_shared<RowBatches>(
      batchesOf(Model, Wanted, What, Table, std::move(Rows)));
}

std::shared_ptr<LinkBatches> linksOf(Session &Model, const Batching &Wanted,
                                     const Pass &What, bool Samples) {
  if (What.Links)
    return What.Links;
  const LinkData &Links = *Model.skeleton().links();
  bool Trains = What.Role == Role::Train;
  // On parts, the only edges that can be given are the table's own.
  const data::Table &From = Trains ? Links.training()
                            : What.Edges && !What.Edges->InPart ? *What.Edges
                                                                : Links.all();
  RowList Rows =
      Trains ? inTrainingGraphs(From, rowsCovering(From, Coverage::Everything))
             : rowsCovering(From, What.Rows);
  int64_t Negatives =
      Trains || What.Role == Role::Evaluate ? Links.options().Negatives : 0;
  return std::make_shared<TableLinks>(
      Links, From,
      batchesOf(Model, Wanted, What, From, std::move(Rows),
                Samples ? 0 : LinksAtOnce / (Negatives + 1)),
      Negatives, Trains && Links.options().Hide);
}

/// For a link model that samples only because it is on parts.
void noteDepartures(const plan::Program &Program, const Batching &Wanted,
                    const Pass &What) {
  if (std::ranges::count(Program.Buffers, plan::BufferKind::NextStatistic,
                         &plan::Buffer::Kind) > 0)
    warn("on parts a link model trains on samples, so `batch_norm` takes its "
         "statistics over those, and not over the whole graph");
  if (What.Edges)
    noteIfExact(Wanted, "this prediction");
}

Runner &addSampled(Session &Model, const plan::Program &Program,
                   const Batching &Wanted, const Pass &What) {
  checkSamplable(Model, Program, Wanted);
  bool Trains = What.Role == Role::Train;
  Fanouts Taken = Trains ? Wanted.Neighbours : Wanted.EvalNeighbours;
  // Such samples stand in for the whole graph.
  if (Model.links() && Wanted.Time.empty() &&
      !(Trains ? Taken.anyLimit() : linksTakeFanout(Model, Wanted, What))) {
    Taken = {};
    noteDepartures(Program, Wanted, What);
  }
  std::shared_ptr<BatchOrder> Seeds = Model.links()
                                          ? linksOf(Model, Wanted, What, true)
                                          : seedsOf(Model, Wanted, What);
  std::shared_ptr<Neighbourhoods> Graph = Model.neighbourhoods();
  if (!Model.dataset().Part)
    return Model.addBatched(
        Program, std::make_unique<SampleSource>(Graph, Program, Taken, Seeds));
  Runner &Added = Model.addBatched(
      Program, samplesOfParts(Graph, Model.skeleton(), Program, Taken, Seeds));
  fetchParameters(Added, [&Model](const plan::Buffer &Parameter) {
    return Model.state().addressOf(Parameter);
  });
  return Added;
}

/// Takes the sparse program, if there is one and all the fields that it walks
/// are sparse.
Runner &addWholeGraph(Session &Model, const plan::Program &Usual) {
  const plan::Plan &Plan = Model.plan();
  const plan::Program &Sparse = Model.program(Usual.Role, Mode::Sparse);
  bool Suits =
      Usual.Mode == Mode::Whole && !Sparse.Steps.empty() &&
      !Model.dataset().Part &&
      std::ranges::all_of(Plan.Sets, [&](const plan::Set &Set) {
        return Set.Kind != plan::SetKind::Nonzeros ||
               isSparse(Model.dataset().Tables[rootTable(Plan, Set.Base)].field(
                   Set.Field));
      });
  return Model.addFixed(Suits ? Sparse : Usual);
}

/// Takes only what this rank's share of the training rows needs, if that gives
/// the same gradients and saves enough to be worth a second copy of the
/// structure.
Runner &addUnbatchedTrainer(Session &Model, const plan::Program &Usual) {
  constexpr double MostSeeds = 0.35, MostCost = 0.85;
  Runner &Whole = addWholeGraph(Model, Usual);
  const plan::Program &Program = Model.program(Role::Train, Mode::Sampled);
  if (!Model.plan().Seeds || Model.dataset().Part || Usual.Mode == Mode::Lean ||
      std::ranges::any_of(Program.Buffers, [](const plan::Buffer &Buffer) {
        return Buffer.Kind == plan::BufferKind::NextStatistic ||
               Buffer.WholeRows;
      }))
    return Whole;
  const data::Table &Table = *batchedTable(Model);
  auto Seeds = std::make_shared<RowBatches>(
      rowsCovering(Table, Coverage::Training), 0, 0, false, Model.peers().Self);
  if (static_cast<double>(Seeds->mostOwn()) >
      MostSeeds * static_cast<double>(Table.Rows))
    return Whole;
  BatchRequest All;
  Seeds->arrange(0);
  Seeds->request(0, All);
  std::unique_ptr<Structure> Needed =
      SampleSource(Model.neighbourhoods(), Program, {}, Seeds)
          .newSample(nullptr);
  Needed->start(All.columns());
  Runner &Part = Model.addFixed(Program, std::move(Needed));
  auto CostOf = [&](const Runner &Each) {
    return costOf(Model.plan(), Each.program(), Each.capacity());
  };
  bool Pays = std::ranges::max(Model.peers().gatherOne(CostOf(Part))) <
              MostCost * CostOf(Whole);
  Model.remove(Pays ? Whole : Part);
  return Pays ? Part : Whole;
}

/// For a pass that is one batch of the same rows each time.
Runner &addUnbatched(Session &Model, const plan::Program &Program,
                     const Pass &What) {
  if (What.Role != Role::Train ||
      (What.Rows == Coverage::Everything && Model.peers().Self.Size == 1))
    return addWholeGraph(Model, Program);
  if (!Model.batchingObstacle().empty())
    return addUnbatchedTrainer(Model, Program);
  RowList Graphs = graphsCovering(Model.plan(), Model.dataset(), Model.packed(),
                                  Coverage::Training);
  std::unique_ptr<Structure> Some;
  if (std::ssize(Graphs) < Model.packed().graphCount()) {
    Some = std::make_unique<Structure>(Model.plan(), Model.dataset());
    Some->selection().selectGraphs(Model.packed(), Graphs);
  }
  return Model.addFixed(Program, std::move(Some));
}

Runner &addOnWholeSets(Session &Model, const plan::Program &Program,
                       const Batching &Wanted, const Pass &What) {
  if (takesGraphs(Model, Wanted, What))
    return Model.addBatched(Program, graphsOf(Model, Wanted, What));
  if (!Model.links())
    return addUnbatched(Model, Program, What);
  if (What.Edges)
    noteIfExact(Wanted, "this prediction");
  return Model.addBatched(
      Program, linksOnWholeGraph(Model.plan(), Model.dataset(), *Model.links(),
                                 linksOf(Model, Wanted, What, false)));
}

} // namespace

Runner &addRunner(Session &Model, const Batching &Wanted, const Pass &What) {
  if (What.Role == Role::Train)
    checkTrainable(Model, Wanted);
  if (takesSamples(Model, Wanted, What))
    return addSampled(Model, Model.program(What.Role, Mode::Sampled), Wanted,
                      What);
  Runner &Fast = addOnWholeSets(Model, Model.program(What.Role), Wanted, What);
  const plan::Program &Lean = Model.program(What.Role, Mode::Lean);
  if (Lean.Steps.empty() || Model.hasRoomToSpare())
    return Fast;
  Model.remove(Fast);
  return addOnWholeSets(Model, Lean, Wanted, What);
}

void noteIfExact(const Batching &Wanted, const std::string &What) {
  if (Wanted.EvalNeighbours.anyLimit() && Wanted.Time.empty())
    note(What + " is exact: it takes every neighbour, whatever the fanout");
}

RowBatches allRowsOf(const data::Table &Edges) {
  return {rowsCovering(Edges, Coverage::Everything), LinksAtOnce, 0, false, {}};
}

} // namespace gnnc
