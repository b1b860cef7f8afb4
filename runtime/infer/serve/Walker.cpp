#include "runtime/infer/serve/Walker.h"

namespace gnnc::serve {

int32_t Walker::endOf(int Table, bool AtSource, int32_t Row) const {
  const data::Table &Stored = Graph.Store.table(Table);
  return Row < Stored.Rows
             ? Request::endsOf(Stored, AtSource)[Row]
             : Request::endsOf(Graph.added(Table), AtSource)[Row - Stored.Rows];
}

void Walker::reach(int Table, RowSpan Rows) {
  const data::Table &Stored = Graph.Store.table(Table);
  Found &Own = Tables[Table];
  RowList New(Rows.begin(), Rows.end());
  keepDistinct(New);
  std::erase_if(New, [&](int32_t Row) {
    return std::ranges::binary_search(Own.Sorted, Row);
  });
  const bool AreEdges = Stored.Kind == plan::TableKind::Edges;
  std::ranges::copy(New, std::back_inserter(AreEdges ? Own.Held : Own.Reached));
  if (!AreEdges)
    std::ranges::merge(std::exchange(Own.Sorted, {}), New,
                       std::back_inserter(Own.Sorted));
  for (const bool AtSource : {false, true}) {
    if (endTableOf(Stored, AtSource) < 0)
      continue;
    RowList Ends;
    for (const int32_t Row : New)
      Ends.push_back(endOf(Table, AtSource, Row));
    reach(endTableOf(Stored, AtSource), Ends);
    // Both go by an edge's place among those that join the same two nodes.
    if (AreEdges && !AtSource &&
        (Graph.Store.hasParameters(Table) ||
         !Graph.Store.originalsOf(Table).empty())) {
      keepDistinct(Ends);
      holdWithOriginals(Table, AtSource, Ends);
    }
  }
}

void Walker::reachTouched() {
  for (int Table = 0; Table < std::ssize(Tables); ++Table)
    reach(Table, Graph.touched(Table));
}

void Walker::hold(int Table, bool AtSource, RowSpan Ends) {
  const data::Adjacency &Around = Graph.Store.around(Table, AtSource);
  const auto Stored = static_cast<int32_t>(Graph.Store.table(Table).Rows);
  RowList &Held = Tables[Table].Held;
  for (const int32_t End : Ends) {
    if (End + 1 < std::ssize(Around.Offsets))
      for (int64_t I = Around.Offsets[End]; I < Around.Offsets[End + 1]; ++I)
        Held.push_back(data::rowOf(Around.Edges[I]));
    for (const int32_t Row : Graph.addedAt(Table, AtSource, End))
      Held.push_back(Stored + Row);
  }
}

// A mirror's rows are matched with all the rows of both tables that join the
// same two nodes, in either direction.
void Walker::holdWithOriginals(int Table, bool AtSource, RowSpan Ends) {
  const int Nodes = endTableOf(Graph.Store.table(Table), AtSource);
  std::set<int> All = Graph.Store.originalsOf(Table);
  if (All.empty())
    return hold(Table, AtSource, Ends);
  All.insert(Table);
  for (const int Each : All)
    for (const bool Way : {false, true})
      if (endTableOf(Graph.Store.table(Each), Way) == Nodes)
        hold(Each, Way, Ends);
}

void Walker::step(const Walk &Next, size_t Reached) {
  const data::Table &Stored = Graph.Store.table(Next.Table);
  const int From = endTableOf(Stored, Next.AtSource);
  const RowSpan New = RowSpan(Tables[From].Reached)
                          .first(Reached)
                          .subspan(std::exchange(Done[Next], Reached));
  RowList Ends(New.begin(), New.end());
  if (Next.Use == WalkUse::Count)
    std::erase_if(Ends, [&](int32_t Node) {
      return !std::ranges::binary_search(Graph.touched(From), Node);
    });
  if (Next.Use != WalkUse::Follow ||
      !Graph.Store.originalsOf(Next.Table).empty())
    holdWithOriginals(Next.Table, Next.AtSource, Ends);
  if (Next.Use != WalkUse::Follow)
    return;
  const RowList &Held = Tables[Next.Table].Held;
  const auto Before = std::ssize(Held);
  hold(Next.Table, Next.AtSource, Ends);
  RowList Others(Held.begin() + Before, Held.end());
  if (Stored.Kind != plan::TableKind::Edges)
    return reach(Next.Table, Others);
  for (int32_t &Row : Others)
    Row = endOf(Next.Table, !Next.AtSource, Row);
  reach(endTableOf(Stored, !Next.AtSource), Others);
}

void Walker::walk(const Hops &Walks) {
  std::vector<size_t> Counts(Tables.size());
  for (const std::set<Walk> &Hop : Walks) {
    std::ranges::transform(Tables, Counts.begin(), [](const Found &Each) {
      return Each.Reached.size();
    });
    for (const Walk &Each : Hop)
      step(Each,
           Counts[endTableOf(Graph.Store.table(Each.Table), Each.AtSource)]);
  }
}

std::vector<RowList> Walker::storedRows() {
  std::vector<RowList> All(Tables.size());
  // Edges refer to nodes and graphs, and nodes to graphs.
  for (const plan::TableKind Kind :
       {plan::TableKind::Edges, plan::TableKind::Nodes,
        plan::TableKind::Graphs}) {
    for (int Table = 0; Table < std::ssize(Tables); ++Table) {
      const data::Table &Stored = Graph.Store.table(Table);
      if (Stored.Kind != Kind)
        continue;
      RowList &Rows = All[Table] = std::move(Tables[Table].Held);
      std::ranges::copy(Tables[Table].Sorted, std::back_inserter(Rows));
      std::erase_if(Rows, [&](int32_t Row) { return Row >= Stored.Rows; });
      keepDistinct(Rows);
      for (const bool AtSource : {false, true}) {
        if (endTableOf(Stored, AtSource) < 0)
          continue;
        RowList Ends;
        gatherRows(Request::endsOf(Stored, AtSource), Rows, Ends);
        RowList &Held = Tables[endTableOf(Stored, AtSource)].Held;
        for (const RowSpan Each :
             {RowSpan(Ends), Request::endsOf(Graph.added(Table), AtSource)})
          Held.insert(Held.end(), Each.begin(), Each.end());
      }
    }
  }
  return All;
}

std::vector<RowList> allStoredRows(const OpenStore &Store) {
  std::vector<RowList> All;
  for (const data::Table &Each : Store.dataset().Tables)
    fillIdentity(All.emplace_back(), Each.Rows);
  return All;
}

} // namespace gnnc::serve
