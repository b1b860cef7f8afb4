#include "runtime/session/Batching.h"

#include "runtime/data/Times.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/links/LinkSources.h"
#include "runtime/sample/Sample.h"
#include "runtime/sample/SampleSources.h"
#include "runtime/support/Error.h"

namespace gnnc {
namespace {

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

BatchPlan planGraphs(Session &Model, BatchLimits Limits, Coverage Rows,
                     RankPlace Place) {
  std::optional<uint64_t> Seed;
  if (Rows == Coverage::Training)
    Seed = Model.options().Seed;
  return {Model.dataset(),
          Model.packed(),
          graphsCovering(Model.plan(), Model.dataset(), Model.packed(), Rows),
          Limits,
          Seed,
          Place};
}

std::shared_ptr<const SamplePlan>
planSample(Session &Model, const plan::Program &Program, const Batching &Wanted,
           const Fanouts &Neighbours, bool MayHide) {
  const plan::Plan &Plan = Model.plan();
  if (Plan.Seeds == plan::None || Program.Results.empty()) {
    std::string Why =
        Plan.Seeds != plan::None
            ? "a metric or an output is not on the first loss's set"
            : Plan.NotSampledBecause;
    throw Error(
        "this model cannot be sampled, because " +
        (Why.empty() ? "its batches are whole graphs" : Why) +
        (Wanted.Time.empty()
             ? "; give --batch-size 0 --fanout=-1 to use the whole graph"
             : "; a time bound needs that, so change the model. "
               "--batch-size 0 --fanout=-1 --time none uses the whole "
               "graph, later rows too"));
  }
  if (Model.links() && !batchesLinks(Model))
    throw Error(
        "a link model can be sampled only if its first loss is on its pairs");

  return std::make_shared<SamplePlan>(Model.neighbourhoods(), Program,
                                      Neighbours, MayHide);
}

/// Takes `Sparse`, if there is such a program and all the fields that it walks
/// are sparse.
Runner &addWholeGraph(Session &Model, const plan::Program &Dense,
                      const plan::Program &Sparse) {
  const plan::Plan &Plan = Model.plan();
  bool Suits =
      !Sparse.Steps.empty() &&
      std::ranges::all_of(Plan.Sets, [&](const plan::Set &Set) {
        return Set.Kind != plan::SetKind::Entries ||
               isSparse(Model.dataset().Tables[rootTable(Plan, Set.Base)].field(
                   Set.Field));
      });
  return Model.addFixed(Suits ? Sparse : Dense);
}

Runner &addWholeGraphTrainer(Session &Model) {
  return addWholeGraph(Model, Model.program(plan::Role::Train),
                       Model.program(plan::Role::Train, plan::Mode::Sparse));
}

/// Roughly the time of a step, in element operations.
double costOf(const Runner &Main) {
  constexpr double PerByte = 4;
  double Cost = 0;
  for (const plan::Step &Step : Main.program().Steps)
    if (!Step.Once)
      Cost +=
          operationsOf(Step, Main.capacity().Rows) +
          (PerByte * static_cast<double>(bytesOf(Main.plan(), Main.program(),
                                                 Step, Main.capacity())));
  return Cost;
}

/// Whether the loss and gradients are the same on just the rows that they need.
bool maySkipRows(const Session &Model) {
  const plan::Program &Sampled =
      Model.program(plan::Role::Train, plan::Mode::Sampled);
  return Model.plan().Seeds != plan::None &&
         std::ranges::none_of(Sampled.Buffers, [&](const plan::Buffer &Buffer) {
           return Buffer.Kind == plan::BufferKind::NextStatistic ||
                  isSampledParameter(Model.plan(), Buffer);
         });
}

/// Takes only what this rank's share of the training rows needs, if that saves
/// enough to be worth a second copy of the structure.
Runner &addUnbatchedTrainer(Session &Model) {
  constexpr double MostSeeds = 0.35, MostCost = 0.85;
  Runner &Whole = addWholeGraphTrainer(Model);
  if (!maySkipRows(Model))
    return Whole;
  const data::Table &Table = *batchedTable(Model);
  RowList Seeds = rowsCovering(Table, Coverage::Training);
  RankPlace Place = Model.peers().Place;
  if (static_cast<double>(Place.largestShareOf(std::ssize(Seeds))) >
      MostSeeds * static_cast<double>(Table.Rows))
    return Whole;
  const plan::Program &Program =
      Model.program(plan::Role::Train, plan::Mode::Sampled);
  auto Needed =
      std::make_unique<Sample>(planSample(Model, Program, {}, {}, false));
  Needed->draw(Place.shareOf(RowSpan(Seeds)), Random(0));
  Runner &Part = Model.addFixed(Program, std::move(Needed));
  bool Pays = std::ranges::max(Model.peers().gatherOne(costOf(Part))) <
              MostCost * costOf(Whole);
  Model.remove(Pays ? Whole : Part);
  return Pays ? Part : Whole;
}

Runner &addLinkTrainer(Session &Model, const Batching &Wanted) {
  const LinkData &Links = *Model.links();
  const plan::Program &Program = Model.program(plan::Role::Train);
  bool Hides = Links.options().Hide;
  if (Hides && Wanted.Size == 0)
    throw Error(
        "`hide` keeps the scored pairs out of the messages, and with no "
        "batch_size those are all the edges; set batch_size, or write "
        "`hide = false` in `pairs`");
  if (Hides && Wanted.Budget.any())
    throw Error(
        "`hide` keeps the scored pairs out of the messages, and in a batch of "
        "graphs those are all the edges; write `hide = false` in `pairs`");
  if (Wanted.Budget.any())
    return Model.addStream(
        Program,
        linksInGraphs(Model.plan(), Model.dataset(), Links, Model.packed(),
                      planGraphs(Model, Wanted.Budget, Coverage::Training,
                                 Model.peers().Place),
                      Model.options().Seed));
  auto Batches = std::make_unique<TableLinks>(
      Links, Links.training(),
      RowBatches(inTrainingGraphs(
                     Links.training(),
                     rowsCovering(Links.training(), Coverage::Everything)),
                 Wanted.Size, Model.options().Seed, /*Shuffles=*/true,
                 Model.peers().Place),
      Links.options().Negatives, Hides);
  if (!Wanted.Neighbours.anyLimit() && Wanted.Time.empty())
    return addLinkRunner(Model, Program, std::move(Batches));
  const plan::Program &Sampled =
      Model.program(plan::Role::Train, plan::Mode::Sampled);
  auto Planned = planSample(Model, Sampled, Wanted, Wanted.Neighbours, Hides);
  return Model.addStream(Sampled, samplesAround(Planned, std::move(Batches)));
}

void checkTrainable(const Session &Model, const Batching &Wanted) {
  if (Model.plan().Losses.empty())
    throw Error("the model has no loss, so it can only predict");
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
}

bool infersBySeeds(const Session &Model, const Batching &Wanted,
                   const plan::Program &Sampled) {
  return Wanted.EvalNeighbours.anyLimit() || !Wanted.Time.empty() ||
         (Wanted.InferInBatches && Wanted.Size > 0 &&
          !Sampled.Results.empty() && !Model.links());
}

bool infersAtOnce(const Session &Model, const Batching &Wanted) {
  return !Model.batchingObstacle().empty() || !graphLimits(Model, Wanted).any();
}

Runner &addInference(Session &Model, const plan::Program &Program,
                     const Batching &Wanted, Coverage Rows, RankPlace Place) {
  if (infersAtOnce(Model, Wanted))
    return Model.addFixed(Program);
  return Model.addBatched(
      Program, planGraphs(Model, graphLimits(Model, Wanted), Rows, Place));
}

RowBatches inferenceSeeds(const Session &Model, const Batching &Wanted,
                          RowList Rows, RankPlace Place) {
  return {std::move(Rows), Wanted.Size > 0 ? Wanted.Size : SeedsAtOnce,
          Model.options().Seed, /*Shuffles=*/false, Place};
}

/// The same for rows of the batched table. Seeds share their neighbours' values
/// only within a batch and at one time, so exact inference takes them by time.
RowBatches inferenceRows(const Session &Model, const Batching &Wanted,
                         RowList Rows, RankPlace Place) {
  std::span<const int64_t> Times =
      data::timesOf(*batchedTable(Model), Wanted.Time);
  if (!Times.empty() && !Wanted.EvalNeighbours.anyLimit())
    std::ranges::sort(Rows, {},
                      [&](int32_t Row) { return std::pair(Times[Row], Row); });
  return inferenceSeeds(Model, Wanted, std::move(Rows), Place);
}

} // namespace

Runner &addLinkRunner(Session &Model, const plan::Program &Program,
                      std::unique_ptr<LinkBatches> Batches) {
  return Model.addStream(Program,
                         linksOnWholeGraph(Model.plan(), Model.dataset(),
                                           *Model.links(), std::move(Batches)));
}

Runner &addLinkSampler(Session &Model, const plan::Program &Program,
                       const Batching &Wanted,
                       std::unique_ptr<LinkBatches> Batches) {
  return Model.addStream(Program,
                         samplesAround(planSample(Model, Program, Wanted,
                                                  Wanted.EvalNeighbours, false),
                                       std::move(Batches)));
}

void noteIfExact(const Batching &Wanted, const std::string &What) {
  if (Wanted.EvalNeighbours.anyLimit() && Wanted.Time.empty())
    note(What + " is exact: it takes every neighbour, whatever the fanout");
}

RowBatches allRowsOf(const data::Table &Edges) {
  return {rowsCovering(Edges, Coverage::Everything), LinksAtOnce, 0, false, {}};
}

Runner &addTrainer(Session &Model, const Batching &Wanted) {
  checkTrainable(Model, Wanted);
  if (Model.links())
    return addLinkTrainer(Model, Wanted);
  const plan::Program &Program = Model.program(plan::Role::Train);
  BatchLimits Limits = graphLimits(Model, Wanted);
  RankPlace Place = Model.peers().Place;
  if (Wanted.Neighbours.anyLimit() || !Wanted.Time.empty() ||
      (Wanted.Size > 0 && !Limits.any())) {
    const plan::Program &Sampled =
        Model.program(plan::Role::Train, plan::Mode::Sampled);
    auto Planned = planSample(Model, Sampled, Wanted, Wanted.Neighbours, false);
    return Model.addStream(
        Sampled,
        samplesAround(Planned, RowBatches(rowsCovering(*batchedTable(Model),
                                                       Coverage::Training),
                                          Wanted.Size, Model.options().Seed,
                                          /*Shuffles=*/true, Place)));
  }
  if (!Model.batchingObstacle().empty())
    return addUnbatchedTrainer(Model);
  if (Limits.any() || Place.Size > 1)
    return Model.addBatched(
        Program, planGraphs(Model, Limits, Coverage::Training, Place));
  RowList Graphs = graphsCovering(Model.plan(), Model.dataset(), Model.packed(),
                                  Coverage::Training);
  return std::ssize(Graphs) == Model.packed().graphCount()
             ? Model.addFixed(Program)
             : Model.addFixed(Program, std::move(Graphs));
}

Runner &addWholeTrainer(Session &Model) {
  checkTrainable(Model, {});
  if (Model.links())
    return addLinkTrainer(Model, {});
  if (Model.peers().isAlone())
    return addWholeGraphTrainer(Model);
  if (!Model.batchingObstacle().empty())
    return addUnbatchedTrainer(Model);
  return Model.addBatched(
      Model.program(plan::Role::Train),
      planGraphs(Model, {}, Coverage::Everything, Model.peers().Place));
}

Runner &addEvaluator(Session &Model, const Batching &Wanted, Coverage Rows) {
  const plan::Program &Sampled =
      Model.program(plan::Role::Evaluate, plan::Mode::Sampled);
  RankPlace Place = Model.peers().Place;
  bool Samples = infersBySeeds(Model, Wanted, Sampled);
  if (const LinkData *Links = Model.links()) {
    int64_t Negatives = Links->options().Negatives;
    RowList Edges = rowsCovering(Links->all(), Rows);
    auto Batches = std::make_unique<TableLinks>(
        *Links, Links->all(),
        Samples ? inferenceSeeds(Model, Wanted, std::move(Edges), Place)
                : RowBatches(std::move(Edges), LinksAtOnce / (Negatives + 1),
                             Model.options().Seed, false, Place),
        Negatives, false);
    return Samples ? addLinkSampler(Model, Sampled, Wanted, std::move(Batches))
                   : addLinkRunner(Model, Model.program(plan::Role::Evaluate),
                                   std::move(Batches));
  }
  if (!Samples && infersAtOnce(Model, Wanted))
    return addWholeGraph(
        Model, Model.program(plan::Role::Evaluate),
        Model.program(plan::Role::Evaluate, plan::Mode::Sparse));
  if (!Samples)
    return addInference(Model, Model.program(plan::Role::Evaluate), Wanted,
                        Rows, Place);
  auto Planned =
      planSample(Model, Sampled, Wanted, Wanted.EvalNeighbours, false);
  return Model.addStream(
      Sampled,
      samplesAround(Planned,
                    inferenceRows(Model, Wanted,
                                  rowsCovering(*batchedTable(Model), Rows),
                                  Place)));
}

Runner &addLinkPredictor(Session &Model, const Batching &Wanted,
                         const data::Table &Edges) {
  auto LinksOf = [&](RowBatches Rows) {
    return std::make_unique<TableLinks>(*Model.links(), Edges, std::move(Rows),
                                        0, false);
  };
  if (!Wanted.Time.empty() ||
      (Wanted.EvalNeighbours.anyLimit() && batchesLinks(Model) &&
       !Model.program(plan::Role::Predict, plan::Mode::Sampled)
            .Results.empty()))
    return addLinkSampler(
        Model, Model.program(plan::Role::Predict, plan::Mode::Sampled), Wanted,
        LinksOf(inferenceSeeds(Model, Wanted,
                               rowsCovering(Edges, Coverage::Everything), {})));
  noteIfExact(Wanted, "this prediction");
  return addLinkRunner(Model, Model.program(plan::Role::Predict),
                       LinksOf(allRowsOf(Edges)));
}

Runner &addPredictor(Session &Model, const Batching &Wanted,
                     const RowList *Only) {
  const plan::Program &Sampled =
      Model.program(plan::Role::Predict, plan::Mode::Sampled);
  bool Few = Only && !Sampled.Results.empty() &&
             2 * std::ssize(*Only) <= batchedTable(Model)->Rows;
  if (!Few && !infersBySeeds(Model, Wanted, Sampled))
    return addInference(Model, Model.program(plan::Role::Predict), Wanted,
                        Coverage::Everything, {});
  auto Planned =
      planSample(Model, Sampled, Wanted, Wanted.EvalNeighbours, false);
  RowList Seeds =
      Only ? *Only : rowsCovering(*batchedTable(Model), Coverage::Everything);
  return Model.addStream(
      Sampled, samplesAround(Planned, inferenceRows(Model, Wanted,
                                                    std::move(Seeds), {})));
}

} // namespace gnnc
