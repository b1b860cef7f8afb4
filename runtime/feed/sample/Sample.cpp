#include "runtime/feed/sample/Sample.h"

namespace gnnc {

using plan::MapKind;

int64_t SampleSource::longestGroup(MapId Map) const {
  const plan::Map &Described = Drawn->Whole->plan().Maps[Map];
  for (const Block &Each : Drawn->All)
    if (Described.Kind == MapKind::Destination && Described.From == Each.Set)
      return Each.Longest;
  return Described.Kind == MapKind::Prefix ? 1 : INT64_MAX;
}

Sample::Sample(std::shared_ptr<const Blocks> Given,
               std::shared_ptr<EdgeSets> Edges, Indexer *Ops)
    : Structure(std::move(Edges), Ops), Wanted(std::move(Given)),
      Whole(*Wanted->Whole), Local(*Wanted, indexer()),
      Nodes(dataset().Tables.size()), AtHop(Wanted->LastHop + 1, Nodes),
      Drawn(Plan.Sets.size()) {}

void Sample::start(const BatchColumns &Batch) {
  std::ranges::fill(Nodes, NodeRows());
  selectLinks(Wanted->Links ? Wanted->Links->list(Ops, Batch) : LinkColumns());
  hide(Batch.Hidden);
  addSeeds(Batch.Own);
  for (int Hop = 0; Hop <= Wanted->LastHop; ++Hop) {
    AtHop[Hop] = Nodes;
    auto Some =
        std::ranges::equal_range(Wanted->All, Hop, {}, [&](const Block &Each) {
          return Plan.Sets[Each.Set].Hop;
        });
    if (!Some.empty())
      drawHop(Some, &Batch.Draws->Neighbours);
  }
}

std::optional<const void *> Sample::find(const plan::Buffer &Input, void *To) {
  if (Input.Kind != plan::BufferKind::Degree)
    return Structure::find(Input, To);
  const plan::Map &Map = Plan.Maps[Input.Map];
  return Local.degrees(Map.From, rowsOf(Map.To));
}

const NodeRows &Sample::rowsOf(SetId Set) const {
  const plan::Set &Described = Plan.Sets[Set];
  return AtHop[std::clamp(Described.Hop, 0, Wanted->LastHop)]
              [isEdgeSet(Plan, Set) ? endTable(Plan, Set, Described.Reversed)
                                    : rootTable(Plan, Set)];
}

RowColumn Sample::add(int Table, RowColumn New, const int64_t *Bounds) {
  if (Ops.isHost())
    checkSampleSize(New.size() + Nodes[Table].Nodes.size());
  return Ops.number(Nodes[Table], New, Bounds,
                    Wanted->mostRows(dataset().Tables[Table].Rows));
}

void Sample::addSeeds(RowColumn Seeds) {
  SetId Base = Plan.Sets[Plan.Seeds].Base;
  const data::Table &From = tableOf(Base);
  const int64_t *Bounds = Whole.boundsFor(
      Ops, From, Links.From ? RowColumn{Links.Originals, Links.Size} : Seeds);
  if (!isEdgeSet(Plan, Base)) {
    add(rootTable(Plan, Base), Seeds, Bounds);
    return;
  }
  // Only the host lists candidates.
  if (Links.Candidates.Data)
    add(Links.CandidateTable, Links.Candidates,
        Bounds ? Ops.filled(Links.Candidates.Size, Bounds[0]).Data : nullptr);
  RowColumn Positions = Links.From ? Ops.enumerate(Links.Size) : Seeds;
  RowColumn Destinations =
      add(From.DestinationTable,
          Ops.take(endsOfList(Base, false).Data, Positions), Bounds);
  RowColumn Sources =
      add(From.SourceTable, Ops.take(endsOfList(Base, true).Data, Positions),
          Bounds);
  RowColumn Order = Ops.sort(
      Destinations, {nullptr, Nodes[From.DestinationTable].Nodes.Size});
  Drawn[Plan.Seeds] = {Ops.take(Positions.Data, Order),
                       Ops.take(Sources.Data, Order),
                       Ops.take(Destinations.Data, Order)};
}

void Sample::drawHop(std::span<const Block> Hop, const Random *Draws) {
  for (const Block &Each : Hop) {
    const NodeRows &Rows = rowsOf(Each.Set);
    addBlock(Each.Set, Local.pick(Each, Rows, Rows.Nodes.Data, Draws));
  }
}

void Sample::addBlock(SetId Set, const Picks &Taken) {
  RowColumn Sources =
      add(endTable(Plan, Set, !Plan.Sets[Set].Reversed), Taken.OtherEnds,
          Whole.isTimed()
              ? Ops.take(rowsOf(Set).Bounds.Data, Taken.Destinations).Data
              : nullptr);
  Drawn[Set] = {Taken.Positions, Sources, Taken.Destinations, Taken.Offsets};
}

RowColumn Sample::findPositions(SetId Set) {
  if (!isSampled(Set))
    return Structure::findPositions(Set);
  return isEdgeSet(Plan, Set) ? Drawn[Set].Positions : rowsOf(Set).Nodes;
}

RowColumn Sample::ends(SetId Set, bool AtSource) {
  if (!isSampled(Set))
    return Structure::ends(Set, AtSource);
  return AtSource ? Drawn[Set].Sources : Drawn[Set].Destinations;
}

const int64_t *Sample::knownOffsets(const plan::Map &Map) {
  return Map.Kind == MapKind::Destination ? Drawn[Map.From].Offsets : nullptr;
}

RowColumn Sample::randomKeys(SetId Set) {
  if (!Whole.isKeyedByEnds(Set))
    return globalIds(Set);
  SetId Base = Plan.Sets[Set].Base;
  Column<int32_t> Keys = Ops.make<int32_t>(rows(Set));
  Ops.forEach(Keys.Size, HashEdges{endsOfList(Base, true).Data,
                                   endsOfList(Base, false).Data,
                                   Ops.table(Edges->listed(Base).Times).Data,
                                   positions(Set).Data, Keys.Data});
  return Keys;
}

TimeColumn Sample::seedTimes(SetId Set) {
  TimeColumn Bounds = rowsOf(Set).Bounds;
  return isEdgeSet(Plan, Set)
             ? TimeColumn(Ops.take(Bounds.Data, Drawn[Set].Destinations))
             : Bounds;
}

} // namespace gnnc
