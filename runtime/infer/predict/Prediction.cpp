#include "runtime/infer/predict/Prediction.h"

#include "runtime/abi/EncodedViews.h"
#include "runtime/abi/SetInfo.h"
#include "runtime/data/Gathering.h"
#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Views.h"
#include "runtime/data/tables/Loader.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/infer/evaluate/TopLinks.h"
#include "runtime/model/TimeBound.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {
namespace {

bool outputsLinks(const Session &Model) {
  return std::ranges::any_of(
      Model.program(plan::Role::Predict).Results, [&](const auto &Each) {
        return isMadeOf(Model.plan(), Each.Set, plan::SetKind::Links);
      });
}

/// Whether a buffer holds a field of its own table, or is made from it.
bool comesFromField(const plan::Buffer &Buffer, const std::string &Field) {
  std::optional<TimeInput> Timed = asTimeInput(Buffer);
  if (!Timed)
    return Buffer.Kind == plan::BufferKind::Field &&
           plan::encodedFrom(Buffer.Name) == Field;
  return std::ranges::any_of(Timed->Value.Operands, [&](const auto &Each) {
    return Each.Owner == plan::TimeOwner::Own && Each.Field == Field;
  });
}

bool readsOnLinks(const plan::Plan &Plan, const plan::Program &Program,
                  const std::string &Field) {
  return std::ranges::any_of(Program.Buffers, [&](const plan::Buffer &Each) {
    return comesFromField(Each, Field) &&
           isMadeOf(Plan, wholeSetOf(Plan, Each.Set), plan::SetKind::Links);
  });
}

plan::Model schemaOfPairs(const Session &Model, const Batching &Wanted) {
  plan::Model Schema = Model.plan().Declared;
  for (plan::Field &Field : Schema.Tables[Model.links()->table()].Fields)
    Field.Used = isNeededOnPairs(Model.plan(), Field, Wanted.Time);
  return Schema;
}

/// `Rows` are global numbers, in order.
void blankRows(OutputValues &Output, RowSpan Rows) {
  for (int32_t Row = 0; Row * Output.Width < std::ssize(Output.Values); ++Row)
    if (std::ranges::binary_search(Rows, Output.Numbers ? (*Output.Numbers)[Row]
                                                        : Row))
      std::fill_n(&Output.Values[Row * Output.Width], Output.Width, NAN);
}

class Prediction {
public:
  Prediction(Session &Model, const Batching &Wanted,
             const PredictOptions &Options)
      : Model(Model), Wanted(Wanted), Options(Options),
        Whole(Model.plan(), Model.dataset()), Files(Whole, Model.categories()) {
  }

  // Their threads may be reading `Edges`.
  ~Prediction() { Model.removeRunners(); }

  Structure &whole() { return Whole; }

  /// `Pairs` may be null.
  std::vector<OutputValues> compute(const data::Table *Pairs) {
    if (!outputsLinks(Model) && (!Options.Pairs.empty() || Options.TopK > 0))
      throw Error("--pairs and --top-k need an `output` on `pairs(...)`");
    if (Model.dataset().Part && (!Options.Pairs.empty() || Options.TopK > 0))
      gatherEnds();
    if (outputsLinks(Model))
      Model.links()->selectEach(
          Edges = Pairs ? encoded(*Pairs, /*AreNumbered=*/false) : readEdges(),
          Whole);
    if (Model.links())
      chooseKnownEdges(Pairs || !Options.Pairs.empty());
    if (!Options.Ids.empty())
      Files.keepOnly(Options.Ids);
    std::vector<OutputValues> Outputs =
        Model.links() ? computeForLinks()
                      : collectOutputs(loadForRows(), Whole);
    if (!Wanted.Time.empty() && Options.TopK == 0)
      blankEarlyEdges(Outputs);
    return Outputs;
  }

  void run() {
    std::vector<OutputValues> Outputs = compute(nullptr);
    if (Model.dataset().Peers->Rank == 0)
      createFolder(Options.Folder);
    for (OutputValues &Output : Outputs)
      Files.write(std::move(Output), Options.Folder, Options.Format);
  }

private:
  /// Where the ends of `Edges` are.
  const data::Dataset &ends() const {
    return WholeEnds ? *WholeEnds : Model.dataset();
  }

  /// A new link may join any two nodes. The session's own skeleton must wait
  /// until it is settled which edges are known.
  void gatherEnds() {
    const data::Dataset &Data = Model.dataset();
    const LinkData &Links = *Model.links();
    const Skeleton Known(Model.plan(), Data, &Links, Wanted.Time);
    data::Dataset &All = WholeEnds.emplace(Known.dataset());
    data::Table &Scored = All.Tables[Links.table()];
    Scored = data::selectEdges(All, Scored, {});
    for (int Nodes : std::set{Links.endTable(true), Links.endTable(false)})
      All.Tables[Nodes].Ids = data::shareIds(Data, Data.Tables[Nodes]);
    Files.nameLinksFrom(All);
  }

  /// Whether any of `Edges` is a validation or test edge.
  bool holdsOutAny() const {
    const data::Dataset &Data = Model.dataset();
    if (!WholeEnds)
      return Model.links()->holdsOutAny(Edges);
    RowList Rows;
    Array<data::NodeId> Sources, Destinations;
    for (int32_t Row = 0; Row < Edges.Rows; ++Row) {
      int32_t From = data::localRow(Data.Tables[Edges.SourceTable],
                                    asRows(Edges.Sources)[Row]),
              To = data::localRow(Data.Tables[Edges.DestinationTable],
                                  asRows(Edges.Destinations)[Row]);
      if (From < 0 || To < 0)
        continue;
      Rows.push_back(Row);
      Sources.append(data::NodeId{From});
      Destinations.append(data::NodeId{To});
    }
    data::Table Local = data::selectEdges(ends(), Edges, Rows);
    Local.Sources = std::move(Sources);
    Local.Destinations = std::move(Destinations);
    return data::onAnyRank(*Data.Peers, Model.links()->holdsOutAny(Local));
  }

  data::Table encoded(data::Table Pairs, bool AreNumbered) const {
    const LinkData &Links = *Model.links();
    const plan::Table &Declared = Model.plan().Declared.Tables[Links.table()];
    if (!AreNumbered)
      data::numberLike(Pairs, Links.all(), Declared);
    data::encodeLike(Pairs, Links.all(), Declared);
    return Pairs;
  }

  /// Their predictions would come from rows that they may not see.
  void blankEarlyEdges(std::vector<OutputValues> &Outputs) const {
    const plan::Plan &Plan = Model.plan();
    const data::Table &Seeded =
        Model.links() ? Edges
                      : Model.dataset().Tables[rootTable(Plan, Plan.Seeds)];
    RowList Early = edgesBeforeTheirEnds(ends(), Seeded, Wanted.Time);
    std::string Remark =
        describeEarlyEdges(ends(), Seeded, Early, "get no prediction");
    if (Remark.empty())
      return;
    warn(Remark);
    for (int32_t &Row : Early)
      Row = data::globalRow(Seeded, Row);
    Early = Model.dataset().Peers->gather<int32_t>(Early);
    std::ranges::sort(Early);
    for (OutputValues &Output : Outputs)
      if (Model.links() ? isMadeOf(Plan, Output.Set, plan::SetKind::Links)
                        : Output.Set != plan::None)
        blankRows(Output, Early);
  }

  data::Table readEdges() const {
    if (Options.Pairs.empty())
      return WholeEnds ? WholeEnds->Tables[Model.links()->table()]
                       : Model.links()->all();
    data::Table Pairs =
        data::loadEdges(Options.Pairs, schemaOfPairs(Model, Wanted), ends(),
                        Model.links()->table(), {.Labels = false});
    for (const data::Field &Field : Pairs.Fields)
      if (Field.Dated != data::holdsDates(Model.dataset()) &&
          data::hasTimes(Field))
        throw Error(fmt::format(
            "{}: {} holds {}, unlike the data's times; write both the same way",
            Options.Pairs.string(), quote(Field.Name),
            Field.Dated ? "dates" : "integers"));
    if (WholeEnds) {
      const uint64_t Own = data::fingerprint(Pairs);
      if (std::ranges::count(Model.dataset().Peers->gatherOne(Own), Own) <
          Model.dataset().Peers->Size)
        throw Error(
            Options.Pairs.string() +
            " differs between the ranks, and each needs the same pairs");
    }
    return encoded(std::move(Pairs), /*AreNumbered=*/true);
  }

  Runner &loadForRows() {
    const plan::Plan &Plan = Model.plan();
    std::optional<RowList> Only;
    if (!Options.Ids.empty() && Plan.Seeds != plan::None &&
        !isEdgeSet(Plan, Plan.Seeds))
      Only = distinctRows(Files.listed(rootTable(Plan, Plan.Seeds)));
    Runner &Predictor =
        addRunner(Model, Wanted, {.Only = Only ? &*Only : nullptr});
    Model.load({});
    return Predictor;
  }

  /// New links are predicted from every edge, and held-out ones as they are in
  /// evaluation.
  void chooseKnownEdges(bool GivenPairs) {
    if (GivenPairs && holdsOutAny())
      note("some of the pairs are validation or test edges, so all are scored "
           "from the training edges alone");
    else if (GivenPairs || Options.TopK > 0)
      Model.links()->useEveryEdge();
  }

  /// Computes the outputs that are not on the pairs, and so have no time of
  /// their own, from every row that has a date or needs none.
  Runner &addEncoder() {
    const data::Dataset &Data = Model.dataset();
    auto Graph = std::make_unique<Structure>(Model.plan(), Data);
    selectDatedEdges(Model.plan(), Graph->selection(), Wanted.Time);
    Graph->setSeedTime(presentTime(Model.plan(), Data, Wanted.Time));
    Graph->selectLinks({Graph->indexer(), Model.links()->all(), {}});
    return Model.addFixed(Model.program(plan::Role::Predict), std::move(Graph));
  }

  /// Adds `Main`, and a runner for any outputs that it lacks.
  void addRunners(Runner *Main) {
    if (Main)
      Runners.push_back(Main);
    if (!Main || Main->program().Results.size() <
                     Model.program(plan::Role::Predict).Results.size())
      Runners.push_back(&addEncoder());
  }

  void loadForTopLinks() {
    if (Model.program(plan::Role::Score).Results.empty())
      throw Error("--top-k needs an output with one score for each link");
    noteIfExact(Wanted, "--top-k");
    CandidateScorer Scorer(Model, Wanted, 0, /*AtSource=*/false,
                           /*AtDestination=*/true);
    // A sampler would size its buffers by drawing for all these edges.
    if (!Wanted.Time.empty())
      Edges = data::selectEdges(ends(), Edges, {});
    auto Found = std::make_shared<TableLinks>(*Model.skeleton().links(), Edges,
                                              allRowsOf(Edges), 0, false);
    addRunners(&addRunner(Model, Wanted, {.Links = Found}));
    Model.load({.OtherBytes = Scorer.bytes()});
    Scorer.load();
    const data::Table &Nodes = ends().Tables[Edges.SourceTable];
    Edges = findTopLinks(Model, Scorer,
                         Options.Ids.empty()
                             ? rowsCovering(Nodes, Coverage::Everything)
                             : distinctRows(Files.listed(Edges.SourceTable)),
                         Options.TopK);
    Found->replace(allRowsOf(Edges));
    Model.links()->selectEach(Edges, Whole);
  }

  std::vector<OutputValues> computeForLinks() {
    if (Options.TopK > 0) {
      loadForTopLinks();
    } else {
      addRunners(outputsLinks(Model)
                     ? &addRunner(Model, Wanted, {.Edges = &Edges})
                     : nullptr);
      Model.load({});
    }
    std::vector<OutputValues> Outputs;
    for (Runner *Each : Runners)
      for (OutputValues &Output : collectOutputs(*Each, Whole))
        if (std::ranges::none_of(Outputs, [&](const OutputValues &Earlier) {
              return Earlier.Result->Name == Output.Result->Name;
            }))
          Outputs.push_back(std::move(Output));
    return Outputs;
  }

  Session &Model;
  const Batching &Wanted;
  const PredictOptions &Options;
  /// On parts, for links that are not the table's: the whole tables of their
  /// ends, without floats.
  std::optional<data::Dataset> WholeEnds;
  /// The links that are scored.
  data::Table Edges;
  Structure Whole;
  OutputFiles Files;
  /// Of a link model. The first that has an output gives it.
  std::vector<Runner *> Runners;
};

} // namespace

bool isNeededOnPairs(const plan::Plan &Plan, const plan::Field &Field,
                     const std::string &Time) {
  bool IsRead = readsOnLinks(Plan, findProgram(Plan.OnCpu, plan::Role::Predict),
                             Field.Name);
  if (Field.Kind == plan::FieldKind::Time)
    return IsRead || !Time.empty();
  return Field.Kind == plan::FieldKind::Float && !Field.Label ? IsRead
                                                              : Field.Used;
}

RowList distinctRows(RowSpan Rows) {
  std::set<int32_t> Seen;
  RowList Kept;
  std::ranges::copy_if(Rows, std::back_inserter(Kept),
                       [&](int32_t Row) { return Seen.insert(Row).second; });
  return Kept;
}

void predict(Session &Model, const Batching &Wanted,
             const PredictOptions &Options) {
  Prediction(Model, Wanted, Options).run();
}

void predictInMemory(
    Session &Model, const Batching &Wanted, const data::Table *Pairs,
    const std::function<void(std::vector<OutputValues>, Structure &)> &Use) {
  const PredictOptions Everything;
  Prediction Job(Model, Wanted, Everything);
  Use(Job.compute(Pairs), Job.whole());
}

WholeOutputs::WholeOutputs(Session &Model, plan::Role Role)
    : Model(Model),
      Steps(outputsLinks(Model) ? addRunner(Model, {}, {Role})
                                : Model.addFixed(Model.program(Role))) {}

std::vector<OutputValues> WholeOutputs::collect() {
  Structure Whole(Model.plan(), Model.dataset());
  if (outputsLinks(Model))
    Model.links()->selectEach(Model.links()->all(), Whole);
  std::vector<OutputValues> Outputs = collectOutputs(Steps, Whole);
  Channel &Peers = *Model.dataset().Peers;
  for (OutputValues &Output : Outputs)
    if (Output.Numbers)
      gatherOutput(Output, Peers, Peers.total(std::ssize(*Output.Numbers)),
                   std::identity());
  return Outputs;
}

} // namespace gnnc
