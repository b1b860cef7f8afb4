#include "runtime/feed/structure/EdgeSets.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Shards.h"
#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"

namespace gnnc {

using plan::SetKind;

EdgeSets::EdgeSets(const plan::Plan &Plan, const data::Dataset &Data,
                   std::string Time)
    : Plan(Plan), Rows(Data), Time(std::move(Time)), Slots(Plan.Sets.size()) {}

const EdgeList &EdgeSets::listed(SetId Set) {
  std::lock_guard Held(Lock);
  auto Fill = [&](Derived &Out) {
    int Table = rootTable(Plan, Set);
    if (Plan.Sets[Set].Kind == SetKind::Table) {
      Out.List = {Rows.sources(Table), Rows.destinations(Table)};
      for (int64_t At : data::timesOf(Rows.dataset().Tables[Table], Time))
        Out.Times.push_back(data::seenAfter(At));
      Out.List.Times = Out.Times;
    } else if (Plan.Sets[Set].Kind == SetKind::Members) {
      fillIdentity(Out.Sources, Rows.rows(Table));
      Out.List = {Out.Sources, Rows.graphs(Table), Out.Sources};
    } else {
      derive(Set, Out);
    }
  };
  return Slots[Set].Edges.get(Rows.version(), Fill).List;
}

void EdgeSets::toTableRows(SetId Set, RowList &Edges) {
  for (; Plan.Sets[Set].Base; Set = Plan.Sets[Set].Base)
    gatherRows(listed(Set).Origins, Edges, Edges);
}

void EdgeSets::derive(SetId Set, Derived &Out) {
  const plan::Set &Described = Plan.Sets[Set];
  const EdgeList &Base = listed(Described.Base);
  bool Undirected = Described.Kind == SetKind::Undirected;
  fillIdentity(Out.Origins, Base.Sources.size());
  if (!Undirected)
    std::erase_if(Out.Origins, [&](int32_t Edge) {
      return Base.Sources[Edge] == Base.Destinations[Edge];
    });
  size_t Kept = Out.Origins.size();
  if (Undirected)
    addMissingReverses(Described.Base, Out);
  else if (Described.Kind == SetKind::SelfLoops)
    Out.Origins.resize(Kept + Rows.rows(endTable(Plan, Set, false)), -1);
  if (Out.Origins.size() > INT32_MAX)
    throw Error("the edge set " + quote(Described.Name) + " has " +
                std::to_string(Out.Origins.size()) +
                " edges; the limit is 2147483647");

  gatherRows(Base.Sources, Out.Origins, Out.Sources);
  gatherRows(Base.Destinations, Out.Origins, Out.Destinations);
  for (size_t Edge = Kept; Edge < Out.Origins.size(); ++Edge) {
    if (Undirected)
      std::swap(Out.Sources[Edge], Out.Destinations[Edge]);
    else
      Out.Sources[Edge] = Out.Destinations[Edge] =
          static_cast<int32_t>(Edge - Kept);
  }
  Out.List = {Out.Sources, Out.Destinations, Out.Origins, Kept};
  if (!Base.Times.empty())
    inheritTimes(Base, Undirected, Out);
}

void EdgeSets::inheritTimes(const EdgeList &Base, bool Undirected,
                            Derived &Out) const {
  gatherRows(Base.Times, Out.Origins, Out.Times, data::Always);
  Out.Until.assign(Out.Origins.size(), data::Never);
  if (!Base.Until.empty())
    gatherRows(Base.Until, Out.Origins, Out.Until, data::Never);
  for (size_t Edge = Out.List.Kept; Undirected && Edge < Out.Until.size();
       ++Edge)
    Out.Until[Edge] = FirstReverse[Out.Origins[Edge]];
  if (std::ranges::count(Out.Until, data::Never) == std::ssize(Out.Until))
    Out.Until = {};
  Out.List.Times = Out.Times;
  Out.List.Until = Out.Until;
}

void EdgeSets::addMissingReverses(SetId Base, Derived &Out) {
  const EdgeList &Edges = listed(Base);
  const Grouping &Incoming = stored(Base);
  size_t Nodes = Incoming.Offsets.size() - 1;
  BySource.sort(Edges.Sources, Nodes);
  Marks.clear();
  Marks.resize(Nodes, -1);
  Lacking.resize(Edges.Sources.size());
  bool Timed = !Edges.Times.empty();
  FirstFrom.resize(Timed ? Nodes : 0);
  FirstReverse.resize(Edges.Times.size());
  for (int32_t Node = 0; Node < std::ssize(Marks); ++Node) {
    for (int32_t Edge : Incoming[Node]) {
      int32_t From = Edges.Sources[Edge];
      if (Timed && (Marks[From] != Node || Edges.Times[Edge] < FirstFrom[From]))
        FirstFrom[From] = Edges.Times[Edge];
      Marks[From] = Node;
    }
    for (int32_t Edge : BySource[Node]) {
      int32_t To = Edges.Destinations[Edge];
      bool Lacks = Marks[To] != Node;
      if (Timed) {
        FirstReverse[Edge] = Lacks ? data::Never : FirstFrom[To];
        Lacks = FirstReverse[Edge] > Edges.Times[Edge];
      }
      Lacking[Edge] = Lacks ? 1 : 0;
    }
  }
  for (int32_t Edge = 0; Edge < std::ssize(Lacking); ++Edge)
    if (Lacking[Edge] != 0)
      Out.Origins.push_back(Edge);
}

const Grouping &EdgeSets::stored(SetId Set) {
  std::lock_guard Held(Lock);
  return Slots[Set].Stored.get(Rows.version(), [&](Grouping &Out) {
    Out.sort(listed(Set).Destinations, Rows.rows(endTable(Plan, Set, false)));
  });
}

RowSpan EdgeSets::datasetIds(SetId Set) {
  std::lock_guard Held(Lock);
  const plan::Set &Described = Plan.Sets[Set];
  int Table = rootTable(Plan, Set);
  if (Described.Kind == SetKind::Table || Described.Kind == SetKind::Members)
    return Rows.ids(Table);
  return Slots[Set].DatasetIds.get(Rows.version(), [&](RowList &Out) {
    const EdgeList &Edges = listed(Set);
    if (Rows.isWhole(Table))
      return fillIdentity(Out, Edges.Sources.size());
    learnWholeNumbering(Set);
    gatherRows(datasetIds(Described.Base), Edges.Origins, Out);
    RowSpan Nodes = Rows.ids(endTable(Plan, Set, false));
    size_t First = Described.Kind == SetKind::Undirected ? Edges.Kept : 0;
    for (size_t Edge = First; Edge < Out.size(); ++Edge)
      Out[Edge] = Out[Edge] < 0
                      ? Slots[Set].KeptInWhole + Nodes[Edges.Sources[Edge]]
                      : Slots[Set].Renumbered[Out[Edge]];
  });
}

RowSpan EdgeSets::globalIds(SetId Set) {
  if (!Rows.dataset().Part)
    return datasetIds(Set);
  std::lock_guard Held(Lock);
  RowSpan All = globalIdsOfPart(Set);
  if (Rows.isWhole(rootTable(Plan, Set)))
    return All;
  return Slots[Set].GlobalIds.get(Rows.version(), [&](RowList &Out) {
    gatherRows(All, datasetIds(Set), Out);
  });
}

RowSpan EdgeSets::globalIdsOfPart(SetId Set) {
  const plan::Set &Described = Plan.Sets[Set];
  const data::Shard &Own =
      Rows.dataset().Tables[rootTable(Plan, Set)].InPart.value();
  if (Described.Kind == SetKind::Table || Described.Kind == SetKind::Members)
    return Own.Global->span();
  const std::string Key = Described.Name + " " + Time;
  if (!Own.DerivedIds->contains(Key))
    Own.DerivedIds->emplace(
        Key, EdgeSets(Plan, Rows.dataset(), Time).numberAcrossParts(Set));
  return Own.DerivedIds->at(Key);
}

// The edges that are kept, and those that are added, are each in the order of
// what they come from. A halo's added loops are their owners' too.
RowList EdgeSets::numberAcrossParts(SetId Set) {
  const data::Dataset &Data = Rows.dataset();
  const EdgeList &Edges = listed(Set);
  RowList Ids;
  gatherRows(globalIdsOfPart(Plan.Sets[Set].Base), Edges.Origins, Ids);
  const data::Table &Nodes = Data.Tables[endTable(Plan, Set, false)];
  for (size_t Edge = Edges.Kept; Edge < Ids.size(); ++Edge)
    if (Edges.Origins[Edge] < 0)
      Ids[Edge] = data::globalRow(Nodes, Edges.Sources[Edge]);
  int64_t Before = 0;
  for (std::span<int32_t> Run :
       {std::span(Ids).first(Edges.Kept), std::span(Ids).subspan(Edges.Kept)}) {
    int32_t Last = Run.empty() ? 0 : std::ranges::max(Run);
    data::Positions Found = data::positionsAmongAll(
        *Data.Peers, Run, int64_t{1} + data::greatestOfAll(*Data.Peers, Last));
    if (Before + Found.Distinct > INT32_MAX)
      throw Error("the edge set " + quote(Plan.Sets[Set].Name) +
                  " has over 2147483647 edges in all its parts, which is the "
                  "limit for dropout and outputs on it");
    std::ranges::transform(Found.OfEach, Run.begin(), [&](int32_t Position) {
      return static_cast<int32_t>(Before + Position);
    });
    Before += Found.Distinct;
  }
  return Ids;
}

void EdgeSets::learnWholeNumbering(SetId Set) {
  Slot &Saved = Slots[Set];
  if (Saved.KeptInWhole >= 0)
    return;
  EdgeSets Whole(Plan, Rows.dataset());
  const EdgeList &Edges = Whole.listed(Set);
  // An added reverse comes after its original, so it is the one that stays.
  invertRows(Edges.Origins, Whole.listed(Plan.Sets[Set].Base).Sources.size(),
             Saved.Renumbered);
  Saved.KeptInWhole = static_cast<int32_t>(Edges.Kept);
}

} // namespace gnnc
