#include "runtime/infer/serve/Scorer.h"

#include "runtime/data/DeclaredTimes.h"
#include "runtime/data/EdgeIds.h"
#include "runtime/data/Views.h"
#include "runtime/feed/sample/Sample.h"
#include "runtime/infer/serve/Walker.h"
#include "runtime/model/TimeBound.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc::serve {
namespace {

/// Gives the degrees of nodes whose edges the excerpt lacks.
template <typename Rows> class WithStoredDegrees final : public Rows {
public:
  template <typename... Types>
  WithStoredDegrees(const Excerpt &Some, const Reach &Needs, Types &&...Rest)
      : Rows(std::forward<Types>(Rest)...), Some(Some), Needs(Needs) {}

  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override {
    const std::optional<CountedEnd> At = countedEndOf(this->Plan, Input);
    if (!At || !Needs.Degrees.contains(*At))
      return Rows::find(Input, To);
    const int Table = endTable(this->Plan, At->first, At->second);
    const RowSpan Stored = Some.Graph.Store.degrees(*At, Some.carriers()),
                  Touched = Some.Graph.touched(Table);
    const RowList Own =
        Touched.empty() ? RowList() : countEdges(*this->Edges, *At);
    const RowColumn Nodes = this->positions(this->Plan.Maps[Input.Map].To);
    const Column<float> Degrees = this->Ops.template make<float>(Nodes.Size);
    std::ranges::transform(spanOf(Nodes), Degrees.Data, [&](int32_t Node) {
      const int32_t Global = Some.global(Table, Node);
      return static_cast<float>(std::ranges::binary_search(Touched, Global)
                                    ? Own[Node]
                                    : Stored[Global]);
    });
    return Degrees.Data;
  }

private:
  const Excerpt &Some;
  const Reach &Needs;
};

/// The pairs that a batch's rows name, and the nodes that are asked for too.
class AskedLinks final : public LinkBatches {
public:
  AskedLinks(const LinkData &Links, const Question &Asked)
      : Links(Links), Asked(Asked) {}

  int64_t arrange(uint64_t) override { return 1; }
  void request(int64_t, BatchRequest &Out) const override {
    fillIdentity(Out.Own, Asked.Pairs->Rows);
  }
  int64_t mostOwn() const override { return Asked.Pairs->Rows; }
  LinkColumns list(Indexer &Ops, const BatchColumns &Batch) const override {
    LinkColumns Listed =
        Links.list(Ops, *Asked.Pairs, Batch.Own, 0, &Batch.Draws->Negatives);
    if (!Asked.Rows.empty()) {
      Listed.Candidates = columnOf(Asked.Rows);
      Listed.CandidateTable = Asked.Table;
    }
    return Listed;
  }

private:
  const LinkData &Links;
  const Question &Asked;
};

std::vector<RowList> findRows(const Request &Graph, const Question &Asked) {
  // From about here on, finding the rows takes longer than computing them all.
  constexpr int64_t Many = 4096, LargeShare = 64;
  const int64_t Count = Asked.Pairs && Asked.Rows.empty()
                            ? Asked.Pairs->Rows
                            : std::ssize(Asked.Rows);
  const int Table = Asked.Pairs ? Asked.Pairs->DestinationTable : Asked.Table;
  if (!Asked.Needs.NeedsAll.empty() ||
      Count > std::max(Many, Graph.rows(Table) / LargeShare))
    return allStoredRows(Graph.Store);
  Walker Found(Graph);
  if (Asked.Table >= 0)
    Found.reach(Asked.Table, Asked.Rows);
  if (const data::Table *Pairs = Asked.Pairs) {
    Found.reach(Pairs->SourceTable, asRows(Pairs->Sources));
    Found.reach(Pairs->DestinationTable, asRows(Pairs->Destinations));
  }
  if (Asked.Needs.WholeGraphs)
    Found.reachTouched();
  Found.walk(Asked.Needs.Walks);
  return Found.storedRows();
}

/// Seeds of different times share no values, so a sample takes only so many.
std::vector<RowList> cutByTime(RowList Seeds, std::span<const int64_t> Times) {
  constexpr int TimesAtOnce = 1024;
  if (Times.empty() || Seeds.empty())
    return {std::move(Seeds)};
  std::ranges::sort(Seeds, {},
                    [&](int32_t Row) { return std::pair(Times[Row], Row); });
  std::vector<RowList> Batches;
  for (size_t I = 0, Distinct = 0; I < Seeds.size(); ++I) {
    if ((I == 0 || Times[Seeds[I]] != Times[Seeds[I - 1]]) &&
        Distinct++ % TimesAtOnce == 0)
      Batches.emplace_back();
    Batches.back().push_back(Seeds[I]);
  }
  return Batches;
}

std::span<float> rowOf(OutputValues &Output, int64_t Row) {
  return Output.Values.span().subspan(Row * Output.Width, Output.Width);
}

/// The predictions of edges that are earlier than an end would come from rows
/// that they may not see. `Rows` are the rows of `Edges` that `Outputs` have.
void blankEarlyEdges(const Excerpt &Some, const data::Table &Edges,
                     RowSpan Rows, Answer &Outputs) {
  const RowList Early =
      edgesBeforeTheirEnds(Some.dataset(), Edges, Some.Graph.Store.time());
  int64_t Count = 0;
  for (int64_t I = 0; I < std::ssize(Rows); ++I) {
    if (!std::ranges::binary_search(Early, Rows[I]))
      continue;
    ++Count;
    for (OutputValues &Each : Outputs)
      std::ranges::fill(rowOf(Each, I), NAN);
  }
  if (Count > 0)
    warn(fmt::format("{} of the {} edges of {} that were asked for have an end "
                     "that is later than they are, or undated, so they get no "
                     "prediction",
                     Count, Rows.size(), quote(Edges.Name)));
}

/// Keeps these rows of a table, with the global ends of edges.
void keepRows(const Excerpt &Some, const data::Table &From, RowSpan Rows,
              OutputValues &Output) {
  Array<float> Kept;
  for (const int32_t Row : Rows)
    Kept.append(rowOf(Output, Row));
  Output.Values = std::move(Kept);
  Output.Shape[0] = std::ssize(Rows);
  if (From.Kind != plan::TableKind::Edges)
    return;
  for (const bool AtSource : {true, false}) {
    RowList &Ends = AtSource ? Output.Sources : Output.Destinations;
    gatherRows(Request::endsOf(From, AtSource), Rows, Ends);
    Ends = Some.global(endTableOf(From, AtSource), Ends);
  }
}

/// The caller's links take their times from their ends, and are scored as in
/// evaluation if any is held out.
void settlePairs(Excerpt &Some, data::Table &Pairs) {
  const OpenStore &Store = Some.Graph.Store;
  const plan::Table &Declared =
      Store.plan().Declared.Tables[Some.links()->table()];
  if (!Declared.Origin.Inherited.empty()) {
    data::inheritTimes(Some.dataset(), Declared, Pairs);
    data::hideLabels(Declared, Pairs);
  }
  if (Some.links()->holdsOutAny(Pairs) ||
      Store.session().links()->holdsOutAny(Some.global(Pairs)))
    note("some of the pairs are validation or test edges, so all are scored "
         "from the training edges alone");
  else
    Some.useEveryEdge();
}

} // namespace

void checkReach(const Reach &Needs) {
  if (!Needs.Refusal.empty())
    throw UsageError(Needs.Refusal);
  if (!Needs.NeedsAll.empty())
    warn("this model computes the whole store for each request, because " +
         Needs.NeedsAll);
}

Scorer::Scorer(const OpenStore &Store, Device &Target)
    : Store(Store),
      State(Target, Store.sharedLayout(), Store.sharedWeights(),
            /*WithGradients=*/false, /*OffloadsEmbeddings=*/false, 1),
      Shared{Store.plan(), Target} {
  State.setStep(0, 0, Store.session().startingEpoch());
}

Answer Scorer::scoreRows(const Request &Graph, int Table, RowSpan Rows) {
  checkReach(Store.reachOf(Table));
  return answer(Graph, {Store.reachOf(Table), Table, Rows});
}

Answer Scorer::scorePairs(const Request &Graph, data::Table Pairs) {
  checkReach(Store.reachOfPairs());
  const int Table = Store.session().links()->table();
  const plan::Table &Declared = Store.plan().Declared.Tables[Table];
  data::numberLike(Pairs, Store.table(Table), Declared);
  data::encodeLike(Pairs, Store.table(Table), Declared);
  return answer(Graph, {.Needs = Store.reachOfPairs(), .Pairs = &Pairs});
}

Answer Scorer::answer(const Request &Graph, const Question &Asked) {
  try {
    return answerFrom(Graph, Asked, findRows(Graph, Asked));
  } catch (const UsageError &) {
    throw;
  } catch (const Error &) {
    if (!Asked.Needs.ChecksRim)
      throw;
  }
  warn("this request computes the whole store, because a `require` failed on "
       "rows whose neighbours it had left out");
  return answerFrom(Graph, Asked, allStoredRows(Store));
}

Answer Scorer::answerFrom(const Request &Graph, const Question &Asked,
                          std::vector<RowList> Stored) {
  Excerpt Some(Graph, std::move(Stored));
  const RowList Rows = Some.local(Asked.Table, Asked.Rows);
  data::Table Pairs = Asked.Pairs ? Some.local(*Asked.Pairs) : data::Table();
  if (Asked.AreUnknown)
    Some.useEveryEdge();
  else if (Asked.Pairs)
    settlePairs(Some, Pairs);
  Answer Outputs = run(
      Some, {Asked.Needs, Asked.Table, Rows, Asked.Pairs ? &Pairs : nullptr});
  // One pass over the whole store must not leave every thread that large.
  constexpr size_t MostKeptBytes = size_t{256} << 20;
  if (Shared.Arena.size() > MostKeptBytes)
    Shared.Arena = {};
  Gathered.clear();
  std::erase_if(Outputs, [&](const OutputValues &Each) {
    return std::ranges::count(Asked.Needs.Outputs, Each.Result->Name) == 0;
  });
  RowList Links;
  fillIdentity(Links, Pairs.Rows);
  for (OutputValues &Each : Outputs)
    if (isMadeOf(Store.plan(), Each.Set, plan::SetKind::Links))
      keepRows(Some, Pairs, Links, Each);
    else
      keepRows(Some, Some.dataset().Tables[Asked.Table], Rows, Each);
  if (Asked.Needs.Mode == plan::Mode::Sampled && !Asked.AreUnknown)
    blankEarlyEdges(Some,
                    Asked.Pairs ? Pairs : Some.dataset().Tables[Asked.Table],
                    Asked.Pairs ? Links : Rows, Outputs);
  return Outputs;
}

/// Here the rows are local, and the outputs have all those of their sets.
Answer Scorer::run(const Excerpt &Some, const Question &Asked) {
  const plan::Plan &Plan = Store.plan();
  const data::Dataset &Data = Some.dataset();
  const std::string &Time = Store.time();
  const Reach &Needs = Asked.Needs;
  if (Needs.Mode == plan::Mode::Whole) {
    auto Rows =
        std::make_unique<WithStoredDegrees<Structure>>(Some, Needs, Plan, Data);
    if (!Time.empty()) {
      selectDatedEdges(Plan, Rows->selection(), Time);
      Rows->setSeedTime(Some.present());
    }
    if (Asked.Pairs)
      Some.links()->selectEach(*Asked.Pairs, *Rows);
    else if (Some.links())
      Rows->selectLinks({Rows->indexer(), Some.links()->all(), {}});
    return runOn(Some, Asked, std::move(Rows));
  }

  RowList Seeds(Asked.Rows.begin(), Asked.Rows.end());
  std::shared_ptr<BatchOrder> Order;
  if (Asked.Pairs) {
    fillIdentity(Seeds, Asked.Pairs->Rows);
    Order = std::make_shared<AskedLinks>(*Some.links(), Asked);
  } else {
    Order = std::make_shared<RowBatches>(Seeds, 0, 0, false, RankInJob());
  }
  const auto Drawn = std::make_shared<Blocks>(
      std::make_shared<Neighbourhoods>(Plan, Data, Some.links(), Time),
      findProgram(Shared.Target.isHost() ? Plan.OnCpu : Plan.OnCuda, Needs.Role,
                  Needs.Mode),
      Fanouts(), Order);
  Answer Outputs;
  for (RowList &Batch : cutByTime(
           std::move(Seeds),
           data::timesOf(Asked.Pairs ? *Asked.Pairs : Data.Tables[Asked.Table],
                         Time))) {
    BatchRequest Next;
    Next.Own = std::move(Batch);
    auto Rows = std::make_unique<WithStoredDegrees<Sample>>(
        Some, Needs, Drawn, Drawn->Whole->edges(), nullptr);
    Rows->start(Next.columns());
    Answer Further = runOn(Some, Asked, std::move(Rows));
    for (size_t I = 0; I < Outputs.size(); ++I)
      for (const int32_t Row : Outputs[I].Set ? RowSpan(Next.Own) : RowSpan())
        std::ranges::copy(rowOf(Further[I], Row),
                          rowOf(Outputs[I], Row).begin());
    if (Outputs.empty())
      Outputs = std::move(Further);
  }
  return Outputs;
}

Answer Scorer::runOn(const Excerpt &Some, const Question &Asked,
                     std::unique_ptr<Structure> Rows) {
  const plan::Plan &Plan = Store.plan();
  Structure Whole(Plan, Some.dataset());
  if (Asked.Pairs)
    Some.links()->selectEach(*Asked.Pairs, Whole);
  FixedInputs Inputs(std::move(Rows), Shared.Target);
  Shared.FindModelBuffer = [&](const plan::Buffer &Wanted) {
    const bool HasRows =
        Wanted.Kind == plan::BufferKind::Parameter &&
        !Store.sharedLayout().find(Wanted.Name).Declared->Table.empty();
    return HasRows ? gatherParameter(Some, Inputs.structure(), Wanted)
                   : State.addressOf(Wanted);
  };
  Runner Steps(Shared,
               findProgram(Shared.Target.isHost() ? Plan.OnCpu : Plan.OnCuda,
                           Asked.Needs.Role, Asked.Needs.Mode),
               Inputs);
  Steps.load();
  return collectOutputs(Steps, Whole);
}

Address Scorer::gatherParameter(const Excerpt &Some, Structure &Rows,
                                const plan::Buffer &Wanted) {
  const int Table = rootTable(Store.plan(), Wanted.Set);
  const data::Table &Own = Some.dataset().Tables[Table];
  const Lazy<data::Names> Ids = Own.Kind == plan::TableKind::Edges
                                    ? data::edgeIds(Some.dataset(), Own)
                                    : Own.Ids;
  RowList Saved;
  for (const int32_t Row : spanOf(Rows.tableRows(Wanted.Set)))
    Saved.push_back(
        Store.savedRow(Table, (*Ids)[Row], Some.global(Table, Row)));
  // A kernel may read the first row even of an empty set.
  Saved.push_back(-1);
  Array<float> Values(Saved.size() * Wanted.Width);
  Rows.indexer().takeNumbers(Store.savedRows(Wanted.Name).data(), Wanted.Width,
                             columnOf(Saved), plan::ElementType::F32,
                             Values.data());
  return Gathered
      .emplace_back(
          DeviceBuffer::holding(Shared.Target, Values.span(), "parameters"))
      .address();
}

} // namespace gnnc::serve
