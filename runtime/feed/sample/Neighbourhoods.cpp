#include "runtime/feed/sample/Neighbourhoods.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Totals.h"
#include "runtime/feed/structure/Inputs.h"

namespace gnnc {

using plan::SetKind;

Neighbourhoods::Neighbourhoods(const plan::Plan &Plan,
                               const data::Dataset &Data, const LinkData *Links,
                               std::string TimeField)
    : Plan(Plan), Links(Links), TimeField(std::move(TimeField)),
      Edges(std::make_shared<EdgeSets>(Plan, Data, this->TimeField)),
      ReadsAges(readsAges(Plan)) {
  if (ReadsAges)
    return;
  for (int Table : reachedTables(Plan))
    for (int64_t Time : timesOf(Data.Tables[Table]))
      Moments.push_back(data::seenAfter(Time));
  auto KeepDistinct = [&] {
    std::ranges::sort(Moments);
    Moments.erase(std::ranges::unique(Moments).begin(), Moments.end());
  };
  KeepDistinct();
  if (Data.Part) {
    Moments = Data.Peers->gather<int64_t>(Moments);
    KeepDistinct();
  }
  Moments.shrink_to_fit();
}

int64_t Neighbourhoods::boundFor(int64_t Time) const {
  return ReadsAges ? Time : earliestBound(columnOf(Moments), Time);
}

const int64_t *Neighbourhoods::boundsFor(Indexer &Ops, const data::Table &Table,
                                         RowColumn Rows) const {
  if (timesOf(Table).empty())
    return isTimed() ? Ops.filled<int64_t>(Rows.Size, 0).Data : nullptr;
  Column<int64_t> Times = Ops.take(Ops.table(timesOf(Table)).Data, Rows);
  if (!ReadsAges)
    Ops.forEach(Rows.Size, LowerTimes{Ops.table(Moments), Times.Data});
  return Times.Data;
}

bool Neighbourhoods::isDated(const data::Table &Table) const {
  return data::timeField(Table, TimeField) && data::wholeRows(Table) > 0;
}

bool Neighbourhoods::isKeyedByEnds(SetId Set) const {
  if (Plan.Sets[Set].Kind != SetKind::Sampled || !isEdgeSet(Plan, Set) ||
      Plan.Sets[Plan.Sets[Set].Base].Kind == SetKind::Links)
    return false;
  return std::ranges::any_of(
      std::array{rootTable(Plan, Set), endTable(Plan, Set, true),
                 endTable(Plan, Set, false)},
      [&](int Table) { return isDated(dataset().Tables[Table]); });
}

const Neighbours &Neighbourhoods::of(SetId Set, bool Reversed, bool MayHide) {
  auto [Entry, New] = Indexes.try_emplace({Set, Reversed});
  Neighbours &Out = Entry->second;
  if (New)
    index(Set, Reversed, Out);
  int Table = rootTable(Plan, Set);
  if (MayHide && Out.ByEndGroup.Offsets.empty() &&
      std::ranges::count(Links->hiddenTables(), Table) > 0) {
    RowList Groups(Out.Edges.begin(), Out.Edges.end());
    Edges->toTableRows(Set, Groups);
    gatherRows(Links->endGroups(Table), Groups, Groups);
    Out.ByEndGroup.sort(Groups, Links->training().Rows);
    Out.MostOfOneGroup = longestOf(Out.ByEndGroup.Offsets);
  }
  return Out;
}

static bool addsLoops(const plan::Plan &Plan, SetId Set) {
  while (Plan.Sets[Set].Kind == SetKind::Undirected)
    Set = Plan.Sets[Set].Base;
  return Plan.Sets[Set].Kind == SetKind::SelfLoops;
}

void Neighbourhoods::index(SetId Set, bool Reversed, Neighbours &Out) {
  const EdgeList &List = Edges->listed(Set);
  Out.OtherEnds = Reversed ? List.Destinations : List.Sources;
  Out.Loops = addsLoops(Plan, Set) ? 1 : 0;
  if (Plan.Sets[Set].Kind == SetKind::Table) {
    const data::Table &Table = dataset().Tables[Plan.Sets[Set].Table];
    const data::Adjacency &Ready = Reversed ? *Table.Outgoing : *Table.Incoming;
    Out.Offsets = Ready.Offsets.span();
    Out.Edges = {reinterpret_cast<const int32_t *>(Ready.Edges.data()),
                 Ready.Edges.size()};
  } else {
    RowSpan Ends = Reversed ? List.Sources : List.Destinations;
    int Nodes = endTable(Plan, Set, Reversed);
    Out.Owned.sort(Ends, dataset().Tables[Nodes].Rows);
    Out.Offsets = Out.Owned.Offsets;
    Out.Edges = Out.Owned.Order;
  }
  Channel &Peers = *dataset().Peers;
  Out.MostOfOneNode = data::greatestOfAll(Peers, longestOf(Out.Offsets));
  Out.MostInWhole = Peers.total<int64_t>(std::ssize(Out.Edges));
  sortEntries(Set, Reversed, Out);
}

/// Puts added loops first, and the other entries in order of time.
void Neighbourhoods::sortEntries(SetId Set, bool Reversed,
                                 Neighbours &Out) const {
  const std::vector<data::Table> &Tables = dataset().Tables;
  std::span<const int64_t> OfEdges = Edges->listed(Set).Times,
                           Until = Edges->listed(Set).Until;
  std::span<const int64_t> OfNodes =
      timesOf(Tables[endTable(Plan, Set, !Reversed)]);
  bool Timed = !OfEdges.empty() || !OfNodes.empty();
  if (!Timed && Out.Loops == 0)
    return;
  RowList Originals, Sorted(Out.Edges.size());
  Out.Times.resize(Timed ? Sorted.size() : 0);
  std::vector<std::tuple<bool, int64_t, int32_t>> Entries;
  for (size_t Node = 0; Node + 1 < Out.Offsets.size(); ++Node) {
    int64_t First = Out.Offsets[Node];
    RowSpan Own = Out.Edges.subspan(First, Out.Offsets[Node + 1] - First);
    Originals.assign(Own.begin(), Own.end());
    Edges->toTableRows(Set, Originals);
    Entries.clear();
    for (size_t I = 0; I < Own.size(); ++I) {
      int64_t Time = INT64_MIN;
      if (Originals[I] >= 0)
        Time = std::max(OfEdges.empty() ? Time : OfEdges[Own[I]],
                        OfNodes.empty()
                            ? Time
                            : data::seenAfter(OfNodes[Out.OtherEnds[Own[I]]]));
      Entries.emplace_back(Originals[I] >= 0, Time, Own[I]);
    }
    std::ranges::sort(Entries);
    for (auto [IsOriginal, Time, Edge] : Entries) {
      if (Timed)
        Out.Times[First] = Time;
      if (!Until.empty() && Until[Edge] != data::Never) {
        Out.Replaced.push_back(static_cast<int32_t>(First));
        Out.ReplacedAt.push_back(Until[Edge]);
      }
      Sorted[First++] = Edge;
    }
  }
  Out.Owned.Order = std::move(Sorted);
  Out.Edges = Out.Owned.Order;
}

} // namespace gnnc
