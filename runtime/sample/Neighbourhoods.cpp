#include "runtime/sample/Neighbourhoods.h"

#include "runtime/graph/CategoryMap.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/graph/TimeInputs.h"
#include "runtime/support/Error.h"

namespace gnnc {

using plan::MapKind;
using plan::SetKind;

Neighbourhoods::Neighbourhoods(const plan::Plan &Plan,
                               const data::Dataset &Data, const LinkData *Links,
                               std::string TimeField)
    : Plan(Plan), Links(Links), TimeField(std::move(TimeField)),
      Everything(Data), Derived(Plan, Everything, this->TimeField),
      Lists(Plan.Sets.size()), ReadsAges(readsAges(Plan)) {
  if (ReadsAges)
    return;
  for (int Table : reachedTables(Plan))
    for (int64_t Time : timesOf(Data.Tables[Table]))
      Moments.push_back(data::seenAfter(Time));
  std::ranges::sort(Moments);
  Moments.erase(std::ranges::unique(Moments).begin(), Moments.end());
  Moments.shrink_to_fit();
}

void Neighbourhoods::prepare(int Set) {
  for (; Set != plan::None && isEdgeSet(Plan, Set); Set = Plan.Sets[Set].Base)
    if (Plan.Sets[Set].Kind != SetKind::Links)
      Lists[Set] = &Derived.listed(Set);
}

int64_t Neighbourhoods::boundFor(int64_t Time) const {
  if (ReadsAges)
    return Time;
  auto Unseen = std::ranges::lower_bound(Moments, Time);
  return Unseen == Moments.begin() ? data::NoTime : Unseen[-1] + 1;
}

bool Neighbourhoods::isDated(int Set) const {
  return std::ranges::any_of(
      std::array{rootTable(Plan, Set), sourceTable(Plan, Set),
                 destinationTable(Plan, Set)},
      [&](int Table) { return !timesOf(dataset().Tables[Table]).empty(); });
}

bool Neighbourhoods::identify(int Set, RowSpan Edges, RowList &Out) const {
  if (!Lists[Set] || !isDated(Set))
    return false;
  const EdgeList &List = *Lists[Set];
  Out.clear();
  for (int32_t Edge : Edges)
    Out.push_back(static_cast<int32_t>(
        Random(pairKey(List.Sources[Edge], List.Destinations[Edge]))
            .of(List.Times.empty() ? 0 : List.Times[Edge])
            .below(INT32_MAX)));
  return true;
}

const Neighbours &Neighbourhoods::of(int Set, bool Reversed, bool MayHide) {
  auto [Entry, New] = Indexes.try_emplace({Set, Reversed});
  Neighbours &Out = Entry->second;
  if (New)
    index(Set, Reversed, Out);
  int Table = rootTable(Plan, Set);
  if (MayHide && Out.ByTwins.Offsets.empty() &&
      std::ranges::count(Links->hiddenTables(), Table) > 0) {
    RowList Groups(Out.Edges.begin(), Out.Edges.end());
    toTableRows(Set, Groups);
    gatherRows(Links->twins(Table), Groups, Groups);
    countGroups(Groups, Links->training().Rows, Out.ByTwins.Offsets);
    sortByGroup(Groups, Out.ByTwins.Offsets, Out.ByTwins.Order);
  }
  return Out;
}

static bool addsLoops(const plan::Plan &Plan, int Set) {
  while (Plan.Sets[Set].Kind == SetKind::Undirected)
    Set = Plan.Sets[Set].Base;
  return Plan.Sets[Set].Kind == SetKind::SelfLoops;
}

void Neighbourhoods::index(int Set, bool Reversed, Neighbours &Out) {
  prepare(Set);
  Out.FarEnds = Reversed ? Lists[Set]->Destinations : Lists[Set]->Sources;
  Out.Loops = addsLoops(Plan, Set) ? 1 : 0;
  if (Plan.Sets[Set].Kind == SetKind::Table) {
    const data::Table &Table = dataset().Tables[Plan.Sets[Set].Table];
    const data::Adjacency &Ready = Reversed ? *Table.Outgoing : *Table.Incoming;
    Out.Offsets = Ready.Offsets.span();
    Out.Edges = {reinterpret_cast<const int32_t *>(Ready.Edges.data()),
                 Ready.Edges.size()};
  } else {
    RowSpan Ends = Reversed ? Lists[Set]->Sources : Lists[Set]->Destinations;
    int Nodes = Reversed ? sourceTable(Plan, Set) : destinationTable(Plan, Set);
    countGroups(Ends, dataset().Tables[Nodes].Rows, Out.Owned.Offsets);
    sortByGroup(Ends, Out.Owned.Offsets, Out.Owned.Order);
    Out.Offsets = Out.Owned.Offsets;
    Out.Edges = Out.Owned.Order;
  }
  for (size_t Node = 1; Node < Out.Offsets.size(); ++Node)
    Out.MostOfOneNode =
        std::max(Out.MostOfOneNode, Out.Offsets[Node] - Out.Offsets[Node - 1]);
  sortEntries(Set, Reversed, Out);
}

/// Puts added loops first, and the other entries in order of time.
void Neighbourhoods::sortEntries(int Set, bool Reversed,
                                 Neighbours &Out) const {
  const std::vector<data::Table> &Tables = dataset().Tables;
  std::span<const int64_t> OfEdges = Lists[Set]->Times,
                           Until = Lists[Set]->Until;
  std::span<const int64_t> OfNodes = timesOf(
      Tables[Reversed ? destinationTable(Plan, Set) : sourceTable(Plan, Set)]);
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
    toTableRows(Set, Originals);
    Entries.clear();
    for (size_t I = 0; I < Own.size(); ++I) {
      int64_t Time = INT64_MIN;
      if (Originals[I] >= 0)
        Time = std::max(OfEdges.empty() ? Time : OfEdges[Own[I]],
                        OfNodes.empty()
                            ? Time
                            : data::seenAfter(OfNodes[Out.FarEnds[Own[I]]]));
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

void Neighbourhoods::toTableRows(int Set, RowList &Rows) const {
  for (; Plan.Sets[Set].Base != plan::None; Set = Plan.Sets[Set].Base)
    gatherRows(Lists[Set]->Origins, Rows, Rows);
}

void Neighbourhoods::follow(int Number, const LinkRows &Scored,
                            RowList &Rows) const {
  const plan::Map &Map = Plan.Maps[Number];
  const EdgeList *List = Lists[Map.From];
  bool OfLinks = Plan.Sets[Map.From].Kind == SetKind::Links;
  switch (Map.Kind) {
  case MapKind::Compose:
    follow(Map.First, Scored, Rows);
    return follow(Map.Second, Scored, Rows);
  case MapKind::Source:
    return gatherRows(OfLinks ? Scored.Sources : List->Sources, Rows, Rows);
  case MapKind::Destination:
    return gatherRows(OfLinks ? Scored.Destinations : List->Destinations, Rows,
                      Rows);
  case MapKind::Origin:
    return gatherRows(List->Origins, Rows, Rows);
  case MapKind::Positive:
    return gatherRows(Scored.Positives, Rows, Rows);
  default:
    if (OfLinks)
      gatherRows(Scored.Originals, Rows, Rows);
    const data::Table &Table =
        OfLinks ? *Scored.From : dataset().Tables[rootTable(Plan, Map.From)];
    return gatherCategories(Plan, Map, Table, Rows, Rows);
  }
}

} // namespace gnnc
