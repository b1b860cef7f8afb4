#include "runtime/infer/serve/Ranking.h"

#include "runtime/data/Schema.h"
#include "runtime/feed/structure/Inputs.h"
#include "runtime/infer/evaluate/TopLinks.h"
#include "runtime/infer/predict/Prediction.h"
#include "runtime/infer/serve/Walker.h"
#include "runtime/support/Error.h"

namespace gnnc::serve {
namespace {

/// The sources' own links, and any nodes of their graphs that could be ends.
std::vector<RowList> rowsAround(const Request &Graph, RowSpan Sources) {
  const LinkData &Links = *Graph.Store.session().links();
  const int Ends = Links.endTable(false);
  Walker Found(Graph);
  Found.reach(Links.endTable(true), Sources);
  // A query needs some destination.
  if (Graph.rows(Ends) > 0)
    Found.reach(Ends, RowList{0});
  std::set<Walk> Walks{{Links.table(), true, WalkUse::Hold}};
  if (Links.isSymmetric())
    Walks.insert({Links.table(), false, WalkUse::Hold});
  if (Graph.Store.table(Ends).GraphTable >= 0)
    Walks.insert({Ends, false, WalkUse::Hold});
  Found.walk({Walks});
  return Found.storedRows();
}

/// In lanes, so that it takes whole vectors.
float dotProduct(const float *Left, const float *Right, int64_t Width) {
  constexpr int64_t Lanes = 8;
  std::array<float, Lanes> Sums{};
  int64_t Next = 0;
  for (; Next + Lanes <= Width; Next += Lanes)
    for (int64_t Lane = 0; Lane < Lanes; ++Lane)
      Sums[Lane] += Left[Next + Lane] * Right[Next + Lane];
  float Sum = std::accumulate(Sums.begin(), Sums.end(), 0.F);
  for (; Next < Width; ++Next)
    Sum += Left[Next] * Right[Next];
  return Sum;
}

OutputValues &outputNamed(Answer &Outputs, std::string_view Name) {
  return *std::ranges::find(Outputs, Name, [](const OutputValues &Each) {
    return std::string_view(Each.Result->Name);
  });
}

/// The queries of some sources, and the search for their best destinations.
class Search {
public:
  Search(Scorer &Model, const Request &Graph, RowSpan Sources);

  RankedLinks run(int64_t Count);

private:
  bool isFactored() const {
    return Store.reachOfFactors().Refusal.empty() &&
           Store.table(Ends).GraphTable < 0;
  }
  Answer factorsOf(RowSpan Nodes) {
    return Model.answer(Graph, {Store.reachOfFactors(), Ends, Nodes, &Asked,
                                /*AreUnknown=*/true});
  }
  bool changesEveryCandidate() const;
  RowList changedCandidates() const;
  Array<float> storedFactors() const;
  RowList datedAmong(int64_t First, int64_t End) const;
  void offerProducts(BestLinks &Best);
  void offerScores(BestLinks &Best);

  Scorer &Model;
  const Request &Graph;
  const OpenStore &Store;
  const RowList Sources;
  /// The table of the candidates.
  const int Ends;
  Excerpt Near;
  std::set<std::string> Varied;
  /// The queries, with local and with global ends.
  data::Table Local, Asked;
  /// For each of them, the nodes that it has a link to.
  std::vector<RowList> Linked;
};

Search::Search(Scorer &Model, const Request &Graph, RowSpan Given)
    : Model(Model), Graph(Graph), Store(Graph.Store),
      Sources(distinctRows(Given)),
      Ends(Store.session().links()->endTable(false)),
      Near(Graph, rowsAround(Graph, Sources)) {
  Near.useEveryEdge();
  const LinkData &Links = *Near.links();
  Varied = variedFields(Store.plan(), Links, Store.time());
  Local = listQueries(Store.plan(), Near.dataset(), Links, Links.all(),
                      Near.present(), Near.local(Links.endTable(true), Sources),
                      Varied);
  Asked = Near.global(Local);
  KnownLinks Known(Links, {Varied.begin(), Varied.end()});
  for (int32_t Query = 0; Query < Local.Rows; ++Query)
    Linked.push_back(
        Near.global(Ends, Known.of(Local, {Query, /*AtSource=*/false})));
}

bool Search::changesEveryCandidate() const {
  const bool HasGraphs =
      std::ranges::any_of(Store.dataset().Tables, [](const data::Table &Each) {
        return Each.GraphTable >= 0;
      });
  return !Store.reachOfFactors().NeedsAll.empty() ||
         Store.table(Asked.SourceTable).Rows == 0 ||
         Store.table(Ends).Rows == 0 || (HasGraphs && Graph.addsAny()) ||
         (Near.present() != Store.present(Carriers::Every) &&
          readsAges(Store.plan()));
}

/// Those that can reach what the request touches, in rising order.
RowList Search::changedCandidates() const {
  // A sample has no hop to spare. With no metric to name the score, it is an
  // output, and so reads no further than they do.
  const bool IsOutput =
      Store.reachOfPairs().Mode == plan::Mode::Sampled &&
      std::ranges::none_of(Store.plan().Metrics, &plan::Metric::Ranks);
  const Hops &Forth =
      (IsOutput ? Store.reachOfPairs() : Store.reachOfFactors()).Walks;
  Hops Back;
  // The last hop adds only nodes whose edges nothing reads.
  for (const std::set<Walk> &Hop :
       Forth | std::views::reverse | std::views::drop(1)) {
    Back.emplace_back();
    for (const Walk &Each : Hop)
      if (Each.Use == WalkUse::Follow)
        Back.back().insert({Each.Table, !Each.AtSource, Each.Use});
  }
  Walker Found(Graph);
  Found.reachTouched();
  if (Graph.addsAny())
    Found.walk(Back);
  return {Found.reached(Ends).begin(), Found.reached(Ends).end()};
}

Array<float> Search::storedFactors() const {
  const Request Plain(Store, data::emptyDataset(Store.plan().Declared));
  RowList All;
  fillIdentity(All, Store.table(Ends).Rows);
  Answer Factors = Search(Model, Plain, RowList{0}).factorsOf(All);
  return std::move(outputNamed(Factors, "dst.candidates").Values);
}

/// Of the nodes from `First` up to `End`, those that the present sees.
RowList Search::datedAmong(int64_t First, int64_t End) const {
  const std::span<const int64_t> Stored = data::timesOf(Store.table(Ends),
                                                        Store.time()),
                                 Own = data::timesOf(
                                     Near.dataset().Tables[Ends], Store.time());
  RowList Nodes;
  for (auto Node = static_cast<int32_t>(First); Node < End; ++Node)
    if (Own.empty() || (Node < std::ssize(Stored)
                            ? Stored[Node]
                            : Own[Near.local(Ends, Node)]) != data::NoTime)
      Nodes.push_back(Node);
  return Nodes;
}

void Search::offerProducts(BestLinks &Best) {
  // The factors of this many stay in the cache for all the queries.
  constexpr int64_t NodesAtOnce = 1024;
  RowList Changed;
  std::span<const float> Kept;
  if (changesEveryCandidate()) {
    fillIdentity(Changed, Graph.rows(Ends));
  } else {
    Changed = changedCandidates();
    Kept = Store.candidates([&] { return storedFactors(); });
  }
  Answer Factors = factorsOf(Changed);
  const OutputValues &Queries = outputNamed(Factors, "dst.query"),
                     &Fresh = outputNamed(Factors, "dst.candidates");
  const int64_t Width = Queries.Width;
  std::vector<const float *> Rows;
  std::vector<float> Scores;
  auto Next = Changed.begin();
  for (int64_t First = 0; First < Graph.rows(Ends); First += NodesAtOnce) {
    const RowList Nodes =
        datedAmong(First, std::min(First + NodesAtOnce, Graph.rows(Ends)));
    Rows.clear();
    for (const int32_t Node : Nodes) {
      while (Next != Changed.end() && *Next < Node)
        ++Next;
      Rows.push_back(Next != Changed.end() && *Next == Node
                         ? &Fresh.Values[(Next - Changed.begin()) * Width]
                         : &Kept[Node * Width]);
    }
    Scores.resize(Rows.size());
    for (int32_t Query = 0; Query < Asked.Rows; ++Query) {
      std::ranges::transform(Rows, Scores.begin(), [&](const float *Row) {
        return dotProduct(Row, &Queries.Values[Query * Width], Width);
      });
      Best.offer(Query, {0, Scores, Nodes}, Linked[Query]);
    }
  }
}

void Search::offerScores(BestLinks &Best) {
  // The links that wait to be scored.
  RowList Queries, Nodes;
  const auto Flush = [&] {
    data::Table Pairs = data::selectEdges(Near.dataset(), Asked, Queries);
    Pairs.Destinations = asNodes(Nodes);
    const Answer Scored = Model.answer(
        Graph,
        {.Needs = Store.reachOfScore(), .Pairs = &Pairs, .AreUnknown = true});
    for (size_t First = 0, Count = 0; First < Queries.size(); First += Count) {
      const int32_t Query = Queries[First];
      Count = std::ranges::equal_range(Queries, Query).size();
      Best.offer(Query,
                 {0, Scored[0].Values.span().subspan(First, Count),
                  RowSpan(Nodes).subspan(First, Count)},
                 Linked[Query]);
    }
    Queries.clear();
    Nodes.clear();
  };
  const bool InGraphs = Store.table(Ends).GraphTable >= 0;
  HostIndexer Ops;
  const StandIns OfGraphs = Near.links()->standIns(Ops, /*Source=*/false);
  RowList Candidates = InGraphs ? RowList() : datedAmong(0, Graph.rows(Ends));
  for (int32_t Query = 0; Query < Asked.Rows; ++Query) {
    if (InGraphs)
      Candidates = Near.global(
          Ends, spanOf(OfGraphs.of(asRows(Local.Destinations)[Query],
                                   Near.present())));
    for (const int32_t Node : Candidates) {
      Queries.push_back(Query);
      Nodes.push_back(Node);
      if (std::ssize(Nodes) == LinksAtOnce)
        Flush();
    }
  }
  if (!Nodes.empty())
    Flush();
}

RankedLinks Search::run(int64_t Count) {
  checkReach(isFactored() ? Store.reachOfFactors() : Store.reachOfScore());
  BestLinks Best(Asked, Count);
  if (Asked.Rows > 0 && Count > 0)
    isFactored() ? offerProducts(Best) : offerScores(Best);
  Channel Alone;
  const data::Table Found = Best.take(Near.dataset(), Alone, Sources);
  RankedLinks Ranked{Model.answer(
      Graph,
      {.Needs = Store.reachOfPairs(), .Pairs = &Found, .AreUnknown = true})};
  for (const std::string &Name : Varied) {
    const Array<int32_t> &Values = *Found.field(Name).Categories;
    Ranked.Categories[Name].assign(Values.begin(), Values.end());
  }
  return Ranked;
}

} // namespace

RankedLinks rankLinks(Scorer &Model, const Request &Graph, RowSpan Sources,
                      int64_t Count) {
  if (const Reach &Needs = Graph.Store.reachOfPairs(); !Needs.Refusal.empty())
    throw UsageError(Needs.Refusal);
  return Search(Model, Graph, Sources).run(Count);
}

} // namespace gnnc::serve
