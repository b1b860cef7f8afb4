// The sets that need no neighbour search.

#include "runtime/engine/FindEdges.h"

namespace gnnc {

BuiltEdges allPairs(Indexer &Ops, const Groups &Of) {
  Column<int64_t> Offsets = Ops.make<int64_t>(Of.Size);
  Ops.forEach(Of.Size, CountPeers{Of.Rows, 0, INT64_MAX, Offsets.Data});
  Count Size = Ops.scan(Offsets, INT64_MAX);
  return {Size.InUse ? Count{Of.mostPairs(), Size.InUse} : Size, Offsets.Data};
}

const int32_t *endsOfPairs(Indexer &Ops, const Groups &Of,
                           const BuiltEdges &Pairs, bool AtSource) {
  int32_t *Ends = Ops.make<int32_t>(Pairs.Size).Data;
  Ops.search(Of.Size, ListPairs{Of.Rows, Pairs.Offsets, AtSource, Ends});
  return Ends;
}

const GnncWorkItem *listPairs(Indexer &Ops, const Groups &Of) {
  GnncWorkItem *List = Ops.make<GnncWorkItem>(Of.Size).Data;
  Ops.forEach(Of.Size.plusOne(), ListPeers{Of.Rows, Of.Size, List});
  return List;
}

BuiltEdges keepEdges(Indexer &Ops, const BaseEdges &From, const float *Flags) {
  Column<int64_t> Kept = Ops.make<int64_t>(From.Sources.Size);
  Ops.forEach(Kept.Size, FlagNonzero{Flags, Kept.Data});
  RowColumn Origins = Ops.select(Kept);
  return {Origins.Size, nullptr, Ops.take(From.Sources.Data, Origins).Data,
          Ops.take(From.Destinations, Origins).Data, Origins.Data};
}

std::pair<DerivedEdges, RowColumn>
chooseDerived(Indexer &Ops, plan::BuildKind Kind, const BaseEdges &From) {
  const Count Nodes = From.Offsets.Size;
  DerivedEdges Edges{DerivedEdges::NoMore, From.Sources, From.Destinations};
  Count Candidates{From.Sources.Size.Most};
  RowColumn Sorted;
  if (Kind == plan::BuildKind::SelfLoops) {
    Edges.Adds = DerivedEdges::Loops;
    Candidates.Most += Nodes.Most;
  } else if (Kind == plan::BuildKind::Undirected) {
    Edges.Adds = DerivedEdges::Reverses;
    Candidates.Most *= 2;
    Sorted = Ops.sortBy(Ops.sort(From.Sources, {nullptr, Nodes}),
                        From.Destinations, Nodes);
  }
  Column<int32_t> Keys = Ops.make<int32_t>(Candidates);
  Ops.forEach(Candidates, ChooseDerived{Edges, Nodes, From.Offsets.Data,
                                        Sorted.Data, Keys.Data});
  return {Edges, Keys};
}

BuiltEdges deriveEdges(Indexer &Ops, plan::BuildKind Kind,
                       const BaseEdges &From) {
  const Count Nodes = From.Offsets.Size;
  const auto [Edges, Keys] = chooseDerived(Ops, Kind, From);
  Column<int64_t> Offsets = Ops.make<int64_t>(Nodes);
  Ops.group(Keys, /*Sorted=*/false, Offsets);
  RowColumn Chosen = Ops.sort(Keys, Offsets);
  // The size of all groups is the last offset.
  int64_t *Last = Ops.make<int64_t>({}).Data;
  Ops.forEach({1}, TakeEnd{Offsets, Last});
  Count Size = Ops.isHost() ? Count{*Last} : Count{Keys.Size.Most, Last};
  ListDerived List{Edges, Chosen.Data, Ops.make<int32_t>(Size).Data,
                   Ops.make<int32_t>(Size).Data, Ops.make<int32_t>(Size).Data};
  Ops.forEach(Size, List);
  return {Size, Offsets.Data, List.Sources, List.Destinations, List.Origins};
}

BuiltEdges turnsOf(Indexer &Ops, const BaseEdges &From, const EdgeRoom &Room) {
  const Count Rows = From.Sources.Size;
  return findEdges(
      Ops, Rows,
      TurnsInto{From.Sources.Data, From.Destinations, From.Offsets.Data},
      static_cast<double>(Rows.Most), Room, newOutcome(Ops));
}

/// Each group's rows, from its greatest value to its least.
static RowColumn orderByValue(Indexer &Ops, const Groups &Of,
                              const float *Values, const int32_t *Ids) {
  Column<int64_t> Words = Ops.make<int64_t>(Of.Size);
  Ops.forEach(Of.Size, OrderByValue{Values, Ids, Words.Data});
  RowColumn Rows =
      Ops.sortBy(Ops.enumerate(Of.Size), Words.Data,
                 OrderByValue::ValueBits + (Ids ? OrderByValue::IdBits : 0));
  return Ops.sortBy(Rows, Of.Rows.Owners, Of.Number);
}

BuiltEdges shuffleRows(Indexer &Ops, const Groups &Of, const float *Values) {
  RowColumn Shuffled = orderByValue(Ops, Of, Values, nullptr);
  return {Of.Size, nullptr,
          Ops.take(Shuffled.Data, Ops.invert(Of.order(), Of.Size)).Data,
          Ops.enumerate(Of.Size).Data};
}

void rankRows(Indexer &Ops, const Groups &Of, const float *Values,
              const int32_t *Ids, float *To) {
  GroupedRows Ranked = Of.Rows;
  Ranked.Order = orderByValue(Ops, Of, Values, Ids).Data;
  Ops.forEach(Of.Size, NumberInGroups{Ranked, To});
}

} // namespace gnnc
