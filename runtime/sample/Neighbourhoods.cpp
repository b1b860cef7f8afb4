#include "runtime/sample/Neighbourhoods.h"

#include "runtime/graph/SetInfo.h"
#include "runtime/support/Error.h"

namespace gnnc {

using plan::MapKind;
using plan::SetKind;

Neighbourhoods::Neighbourhoods(const plan::Plan &Plan,
                               const data::Dataset &Data, const LinkData *Links,
                               std::string TimeField)
    : Plan(Plan), Links(Links), TimeField(std::move(TimeField)),
      Everything(Data), Derived(Plan, Everything), Lists(Plan.Sets.size()) {}

void Neighbourhoods::prepare(int Set) {
  for (; Set != plan::None && isEdgeSet(Plan, Set); Set = Plan.Sets[Set].Base)
    if (Plan.Sets[Set].Kind != SetKind::Links)
      Lists[Set] = &Derived.listed(Set);
}

std::span<const int64_t>
Neighbourhoods::timesOf(const data::Table &Table) const {
  std::vector<const data::Field *> Found;
  for (const data::Field &Field : Table.Fields) {
    if (!isTimed() || Field.Kind != plan::FieldKind::Time)
      continue;
    if (Field.Name == TimeField)
      return Field.Times->span();
    Found.push_back(&Field);
  }
  if (Found.size() > 1)
    throw Error(quote(Table.Name) + " has several time fields; call the one " +
                "that says when a row can be seen " + quote(TimeField));
  return Found.empty() ? std::span<const int64_t>() : Found[0]->Times->span();
}

const Neighbours &Neighbourhoods::of(int Set, bool Reversed, bool MayHide) {
  auto [Entry, New] = Indexes.try_emplace({Set, Reversed});
  Neighbours &Out = Entry->second;
  if (New)
    index(Set, Reversed, Out);
  if (MayHide && rootTable(Plan, Set) == Links->table() &&
      Out.ByTwins.Offsets.empty()) {
    RowList Groups(Out.Edges.begin(), Out.Edges.end());
    toTableRows(Set, Groups);
    gatherRows(Links->twins(), Groups, Groups);
    countGroups(Groups, Links->twins().size(), Out.ByTwins.Offsets);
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
  std::span<const int64_t> OfEdges;
  if (Tables[rootTable(Plan, Set)].Kind == plan::TableKind::Edges)
    OfEdges = timesOf(Tables[rootTable(Plan, Set)]);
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
        Time = std::max(OfEdges.empty() ? Time : OfEdges[Originals[I]],
                        OfNodes.empty() ? Time : OfNodes[Out.FarEnds[Own[I]]]);
      Entries.emplace_back(Originals[I] >= 0, Time, Own[I]);
    }
    std::ranges::sort(Entries);
    for (auto [IsOriginal, Time, Edge] : Entries) {
      if (Timed)
        Out.Times[First] = Time;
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
    return gatherRows(Table.field(Map.Field).Categories->span(), Rows, Rows);
  }
}

} // namespace gnnc
