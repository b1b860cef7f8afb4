#include "runtime/feed/halo/Twins.h"

#include "runtime/data/OwnerRoute.h"
#include "runtime/support/Error.h"

namespace gnnc {

const Twins &TwinFinder::of(const plan::Program &Program, SetId Set) {
  if (!Known.contains(Set))
    Known.emplace(Set, Plan.Sets[Set].First   ? ofCombinations(Program, Set)
                       : isEdgeSet(Plan, Set) ? ofEdges(Set)
                                              : ofNodes(Set));
  return Known.at(Set);
}

RowSpan TwinFinder::combinationMap(const plan::Program &Program, SetId Set,
                                   int Which) {
  auto Step = std::ranges::find_if(Program.IndexSteps, [&](const auto &Each) {
    return Each.Kind == plan::IndexKind::Unique &&
           Program.Buffers[Each.Writes[1]].Set == Set;
  });
  BufferId Id = Step->Writes[Which];
  return {
      static_cast<const int32_t *>(Indexes.build(Program, Id)),
      static_cast<size_t>(Indexes.rows(Program, Program.Buffers[Id].Set).Most)};
}

RowList TwinFinder::images(const plan::Program &Program, MapId Map) {
  const plan::Map &Described = Plan.Maps[Map];
  RowSpan Rows;
  switch (Described.Kind) {
  case plan::MapKind::Compose: {
    RowList Middle = images(Program, Described.First);
    gatherRows(images(Program, Described.Second), Middle, Middle);
    return Middle;
  }
  case plan::MapKind::CombinationOf:
    Rows = combinationMap(Program, Described.To, 0);
    break;
  case plan::MapKind::CombinationFirst:
    Rows = combinationMap(Program, Described.From, 1);
    break;
  default:
    return Graph.imagesOf(Described);
  }
  return {Rows.begin(), Rows.end()};
}

std::vector<Owner> TwinFinder::owners(const plan::Program &Program, SetId Set,
                                      MapId Map) {
  std::vector<Owner> Found;
  auto Through = [&](SetId Other, RowSpan Rows) {
    gatherRows<Owner>(owners(Program, Other), Rows, Found, self());
  };
  if (Map) {
    Through(Plan.Maps[Map].To, images(Program, Map));
  } else if (MapId First = Plan.Sets[Set].First) {
    Through(Plan.Maps[First].To, combinationMap(Program, Set, 1));
  } else if (isEdgeSet(Plan, Set)) {
    const data::Table &Nodes = Data.Tables[endTable(Plan, Set, false)];
    RowSpan Ends = Graph.listedEnds(Set, false);
    for (int32_t Edge : Graph.storedOrder(Set))
      Found.push_back(data::ownerOf(Data, Nodes, Ends[Edge]));
  } else {
    const data::Table &Nodes = Graph.tableOf(Set);
    for (int32_t Row = 0; Row < Nodes.Rows; ++Row)
      Found.push_back(data::ownerOf(Data, Nodes, Row));
  }
  return Found;
}

Twins TwinFinder::ofNodes(SetId Set) {
  const data::Table &Nodes = Graph.tableOf(Set);
  data::OwnerRoute ToOwners(Data, Nodes);
  Twins Found{owners({}, Set), RowList(data::ownedRows(Nodes), -1)};
  std::ranges::copy(ToOwners.answer<int32_t>(ToOwners.Asked),
                    std::back_inserter(Found.Rows));
  return Found;
}

// Two ranks list the edges between their nodes in the same order.
Twins TwinFinder::ofEdges(SetId Set) {
  RowSpan Order = Graph.storedOrder(Set);
  Twins Found{std::vector(Order.size(), self()), RowList(Order.size(), -1)};
  RowList StoredAt, Cut;
  invertRows(Order, Order.size(), StoredAt);
  const data::Table &From = Data.Tables[endTable(Plan, Set, true)],
                    &Into = Data.Tables[endTable(Plan, Set, false)];
  RowSpan Sources = Graph.listedEnds(Set, true),
          Destinations = Graph.listedEnds(Set, false);
  std::vector<Owner> Others;
  for (size_t Edge = 0; Edge < Order.size(); ++Edge) {
    Owner AtSource = data::ownerOf(Data, From, Sources[Edge]),
          AtDestination = data::ownerOf(Data, Into, Destinations[Edge]);
    if ((AtSource == self()) == (AtDestination == self()))
      continue;
    Cut.push_back(StoredAt[Edge]);
    Others.push_back(AtSource == self() ? AtDestination : AtSource);
  }
  Route ToOthers(*Data.Peers, Others);
  RowList Theirs = ToOthers.send<int32_t>(Cut);
  if (ToOthers.Coming != ToOthers.Going)
    throw Error("the parts disagree on the edges of " +
                quote(Plan.Sets[Set].Name) + "; partition the store again");
  for (size_t I = 0; I < Theirs.size(); ++I) {
    int32_t Which = ToOthers.Order[I];
    Found.Ranks[Cut[Which]] = Others[Which];
    Found.Rows[Cut[Which]] = Theirs[I];
  }
  return Found;
}

// The owner of a first part has all the rows that lead to it, and so has each
// of its combinations.
Twins TwinFinder::ofCombinations(const plan::Program &Program, SetId Set) {
  RowSpan Firsts = combinationMap(Program, Set, 1),
          Seconds = combinationMap(Program, Set, 2);
  const Twins &OfFirsts = of(Program, Plan.Maps[Plan.Sets[Set].First].To);
  int64_t Owned = Indexes.ownedRows(Program, Set).Most;
  Twins Found{std::vector(Firsts.size(), self()), RowList(Firsts.size(), -1)};
  std::vector<uint64_t> Keys;
  for (int64_t Row = Owned; Row < std::ssize(Firsts); ++Row) {
    Found.Ranks[Row] = OfFirsts.Ranks[Firsts[Row]];
    Keys.push_back(pairKey(Seconds[Row], OfFirsts.Rows[Firsts[Row]]));
  }
  Route ToOwners(*Data.Peers, std::span(Found.Ranks).subspan(Owned));
  RowList Rows;
  for (uint64_t Key : ToOwners.send<uint64_t>(Keys))
    Rows.push_back(static_cast<int32_t>(firstNot(0, Owned, [&](int64_t Row) {
      return pairKey(Seconds[Row], Firsts[Row]) < Key;
    })));
  std::ranges::copy(ToOwners.answer<int32_t>(Rows), Found.Rows.begin() + Owned);
  return Found;
}

} // namespace gnnc
