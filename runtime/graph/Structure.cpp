#include "runtime/graph/Structure.h"

#include "runtime/graph/CategoryMap.h"
#include "runtime/graph/SetInfo.h"

namespace gnnc {

using data::Split;
using plan::MapKind;
using plan::SetKind;

Structure::Structure(const plan::Plan &Plan, const data::Dataset &Data)
    : Plan(Plan), Selected(Data), Edges(Plan, Selected),
      Slots(Data.Tables.size()), Sets(Plan.Sets.size()),
      Maps(Plan.Maps.size()) {}

int64_t Structure::rows(int Set) {
  switch (Plan.Sets[Set].Kind) {
  case SetKind::Table:
  case SetKind::Members:
    return Selected.rows(rootTable(Plan, Set));
  case SetKind::Range:
    return Plan.Sets[Set].Size;
  case SetKind::Pairs:
    return std::ssize(pairs(Set).First);
  case SetKind::Entries:
    return std::ssize(entries(Set).Rows);
  default:
    return std::ssize(Edges.listed(Set).Sources);
  }
}

RowSpan Structure::values(int Map) {
  const plan::Map &Described = Plan.Maps[Map];
  if (isMadeOf(Plan, Described.From, SetKind::Entries)) {
    if (Described.Kind == MapKind::Source)
      return entries(Described.From).Columns;
    if (Described.Kind == MapKind::Destination)
      return entries(Described.From).Rows;
  }
  switch (Described.Kind) {
  case MapKind::Origin:
    return origins(Described.From);
  case MapKind::GlobalId:
    return randomKeys(Described.From);
  case MapKind::PairOf:
    return pairs(Described.To).PairOf;
  case MapKind::PairFirst:
    return pairs(Described.From).First;
  case MapKind::PairSecond:
    return pairs(Described.From).Second;
  default:
    return Maps[Map].Values.get(
        Selected.version(), [&](RowList &Out) { evaluate(Described, Out); });
  }
}

void Structure::evaluate(const plan::Map &Map, RowList &Out) {
  switch (Map.Kind) {
  case MapKind::Source:
    return gatherRows(Edges.listed(Map.From).Sources,
                      Edges.stored(Map.From).Order, Out);
  case MapKind::Destination:
    return gatherRows(Edges.listed(Map.From).Destinations,
                      Edges.stored(Map.From).Order, Out);
  case MapKind::Field:
    return gatherCategories(Plan, Map, tableOf(Map.From), tableRows(Map.From),
                            Out);
  case MapKind::Positive: {
    RowSpan Places = listPlaces(Map.From);
    invertRows(Places, Places.size(), Keys);
    gatherRows(Selected.links().Positives, Places, Out);
    return gatherRows(Keys, Out, Out);
  }
  case MapKind::Slot: {
    RowSpan Given = Slots[rootTable(Plan, Map.From)], Own = globalIds(Map.From);
    Out.resize(Own.size());
    std::ranges::copy(Given.empty() ? Own : Given.first(Own.size()),
                      Out.begin());
    return;
  }
  case MapKind::Compose:
    return gatherRows(values(Map.Second), values(Map.First), Out);
  default:
    return fillIdentity(Out, rows(Map.From));
  }
}

RowSpan Structure::origins(int Set) {
  return Sets[Set].Origins.get(Selected.version(), [&](RowList &Out) {
    gatherRows(Edges.listed(Set).Origins, Edges.stored(Set).Order, Out);
    int Base = Plan.Sets[Set].Base;
    if (!isEdgeSet(Plan, Base))
      return;
    RowSpan BaseOrder = Edges.stored(Base).Order;
    invertRows(BaseOrder, BaseOrder.size(), Keys);
    gatherRows(Keys, Out, Out);
  });
}

const Structure::PairSet &Structure::pairs(int Set) {
  return Sets[Set].Pairs.get(Selected.version(), [&](PairSet &Out) {
    const plan::Set &Described = Plan.Sets[Set];
    RowSpan First = values(Described.First), Second = values(Described.Second);
    RowSpan ByFirst = order(Described.First);
    int64_t Groups = rows(Plan.Maps[Described.Second].To);
    gatherRows(Second, ByFirst, Keys);
    countGroups(Keys, Groups, Sorted.Offsets);
    sortByGroup(Keys, Sorted.Offsets, Sorted.Order);

    Out.First.clear();
    Out.Second.clear();
    Out.PairOf.clear();
    Out.PairOf.resize(First.size(), -1);
    for (int32_t Place : Sorted.Order) {
      int32_t Row = ByFirst[Place];
      if (Out.First.empty() || Out.First.back() != First[Row] ||
          Out.Second.back() != Second[Row]) {
        Out.First.push_back(First[Row]);
        Out.Second.push_back(Second[Row]);
      }
      Out.PairOf[Row] = static_cast<int32_t>(Out.First.size() - 1);
    }
  });
}

const Entries &Structure::entries(int Set) {
  return Sets[Set].NonZeros.get(Selected.version(), [&](Entries &Out) {
    const plan::Set &Described = Plan.Sets[Set];
    findEntries(tableOf(Set).field(Described.Field), tableRows(Described.Base),
                Out);
  });
}

std::vector<int64_t> &Structure::countedGroups(int Map) {
  return Maps[Map].Offsets.get(Selected.version(), [&](auto &Out) {
    countGroups(values(Map), rows(Plan.Maps[Map].To), Out);
  });
}

std::span<const int64_t> Structure::offsets(int Map) {
  if (Plan.Maps[Map].Kind == MapKind::Destination &&
      !isMadeOf(Plan, Plan.Maps[Map].From, SetKind::Sampled) &&
      !isMadeOf(Plan, Plan.Maps[Map].From, SetKind::Entries))
    return Edges.stored(Plan.Maps[Map].From).Offsets;
  return countedGroups(Map);
}

RowSpan Structure::order(int Map) {
  return Maps[Map].Order.get(Selected.version(), [&](RowList &Out) {
    sortByGroup(values(Map), countedGroups(Map), Out);
  });
}

void Structure::writeCounts(int Map, float *To) {
  std::span<const int64_t> Starts = offsets(Map);
  for (size_t Group = 0; Group + 1 < Starts.size(); ++Group)
    To[Group] = static_cast<float>(Starts[Group + 1] - Starts[Group]);
}

static bool areLinks(const plan::Plan &Plan, int Set) {
  return Plan.Sets[wholeSetOf(Plan, Set)].Kind == SetKind::Links;
}

const data::Table &Structure::tableOf(int Set) const {
  return areLinks(Plan, Set) ? *Selected.links().From
                             : dataset().Tables[rootTable(Plan, Set)];
}

RowSpan Structure::tableRows(int Set) {
  if (!areLinks(Plan, Set))
    return globalIds(Set);
  return Sets[Set].TableRows.get(Selected.version(), [&](RowList &Out) {
    gatherRows(Selected.links().Originals, listPlaces(Set), Out);
  });
}

void Structure::writeLinkLabels(int Set, float *To) {
  for (int32_t Place : listPlaces(Set))
    *To++ = Selected.links().Positives[Place] == Place ? 1 : 0;
}

RowSpan Structure::globalIds(int Set) {
  bool AreEdges = isEdgeSet(Plan, Set);
  if (!AreEdges && Plan.Sets[Set].Kind == SetKind::Table)
    return Selected.ids(Plan.Sets[Set].Table);
  if (AreEdges && !areLinks(Plan, Set) &&
      Selected.isWhole(rootTable(Plan, Set)))
    return Edges.stored(Set).Order;
  return Sets[Set].GlobalIds.get(Selected.version(), [&](RowList &Out) {
    if (AreEdges)
      gatherRows(Edges.globalIds(Set), Edges.stored(Set).Order, Out);
    else
      fillIdentity(Out, rows(Set));
  });
}

std::span<const Split> Structure::splits(int Set) {
  return Sets[Set].Splits.get(Selected.version(), [&](auto &Out) {
    const plan::Set &Described = Plan.Sets[Set];
    if (Described.Base != plan::None && Described.Kind != SetKind::Sampled &&
        Described.Kind != SetKind::Links)
      return gatherRows(splits(Described.Base), origins(Set), Out, Split::None);
    Out.clear();
    if (rootTable(Plan, Set) == plan::None)
      return Out.resize(rows(Set), Split::Train);
    auto Given = tableOf(Set).Splits->span();
    if (Given.empty())
      return Out.resize(rows(Set), Split::None);
    gatherRows(Given, tableRows(Set), Out, Split::None);
  });
}

std::span<const int64_t> Structure::seedTimes(int Set) {
  return Sets[Set].SeedTimes.get(
      Selected.version(), [&](auto &Out) { Out.assign(rows(Set), SeedTime); });
}

bool Structure::isInInputOrder(int Set) {
  if (Plan.Sets[Set].Kind != SetKind::Table ||
      !Selected.isWhole(Plan.Sets[Set].Table))
    return false;
  return !isEdgeSet(Plan, Set) ||
         std::ranges::is_sorted(Edges.listed(Set).Destinations);
}

RowList Structure::graphStarts(int Set) {
  bool AreEdges = isEdgeSet(Plan, Set);
  RowSpan Nodes = Selected.graphStarts(AreEdges ? destinationTable(Plan, Set)
                                                : Plan.Sets[Set].Table);
  RowList Starts(Nodes.begin(), Nodes.end());
  if (AreEdges) {
    const std::vector<int64_t> &Offsets = Edges.stored(Set).Offsets;
    for (int32_t &Start : Starts)
      Start = static_cast<int32_t>(Offsets[Start]);
  }
  return Starts;
}

size_t Structure::leastHeldBytes() const {
  size_t Count = Keys.capacity();
  for (const MapSlot &Map : Maps)
    Count += Map.Values.held().capacity() + Map.Order.held().capacity();
  for (const SetSlot &Set : Sets)
    Count += Set.Pairs.held().PairOf.capacity();
  return Count * sizeof(int32_t);
}

} // namespace gnnc
