#include "runtime/feed/sample/Sample.h"

#include "runtime/support/Error.h"

namespace gnnc {

using plan::MapKind;
using plan::SetKind;

SampleSource::SampleSource(std::shared_ptr<Neighbourhoods> Whole,
                           const plan::Program &Program, const Fanouts &Wanted,
                           std::shared_ptr<BatchOrder> Seeds)
    : BatchSource(Seeds), Drawn(std::make_shared<Blocks>()),
      Tight(!Whole->isTimed()) {
  const plan::Plan &Plan = Whole->plan();
  *Drawn = {Whole,
            std::dynamic_pointer_cast<LinkBatches>(Seeds),
            {},
            PerSet<const Neighbours *>(Plan.Sets.size())};
  auto Index = [&](SetId Set) {
    return Drawn->Indexes[Set] =
               &Whole->of(Plan.Sets[Set].Base, Plan.Sets[Set].Reversed,
                          Seeds->mostHidden() > 0);
  };
  for (SetId Used : Program.Sets) {
    SetId Set = combinedSetOf(Plan, Used);
    int Hop = Plan.Sets[Set].Hop;
    if (!varies(Set) || Hop < 0 || Drawn->Indexes[Set])
      continue;
    Drawn->LastHop =
        std::max(Drawn->LastHop, Hop + (isEdgeSet(Plan, Set) ? 1 : 0));
    if (!isEdgeSet(Plan, Set))
      continue;
    const Neighbours &Edges = *Index(Set);
    const plan::Table &Root = Plan.Declared.Tables[rootTable(Plan, Set)];
    int64_t Fanout = Root.Kind == plan::TableKind::Edges
                         ? Wanted.at(Root.Name, Hop)
                         : Fanouts::All;
    Tight &= Fanout != Fanouts::All || Edges.MostOfOneNode <= 1;
    Fanout = Fanout == Fanouts::All ? INT32_MAX
                                    : std::min<int64_t>(Fanout, INT32_MAX);
    Drawn->All.insert(std::ranges::upper_bound(Drawn->All, Hop, {},
                                               [&](const Block &Each) {
                                                 return Plan.Sets[Each.Set].Hop;
                                               }),
                      {Set, Fanout,
                       std::min(Edges.MostOfOneNode, Fanout + Edges.Loops),
                       Wanted.Latest && !Edges.Times.empty()});
  }
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Buffer.Kind == plan::BufferKind::Degree)
      Index(Plan.Maps[Buffer.Map].From);
}

int64_t SampleSource::longestGroup(MapId Map) const {
  const plan::Map &Described = Drawn->Whole->plan().Maps[Map];
  for (const Block &Each : Drawn->All)
    if (Described.Kind == MapKind::Destination && Described.From == Each.Set)
      return Each.Longest;
  return Described.Kind == MapKind::Prefix ? 1 : INT64_MAX;
}

class SampleSource::Sample final : public Structure {
public:
  Sample(std::shared_ptr<const Blocks> Given, Indexer *Ops)
      : Structure(Given->Whole->edges(), Ops), Wanted(std::move(Given)),
        Whole(*Wanted->Whole), Nodes(dataset().Tables.size()),
        AtHop(Wanted->LastHop + 1, Nodes), Drawn(Plan.Sets.size()) {}

  void start(const BatchColumns &Batch) override {
    std::ranges::fill(Nodes, NodeRows());
    selectLinks(Wanted->Links ? Wanted->Links->list(Ops, Batch)
                              : LinkColumns());
    hide(Batch.Hidden);
    addSeeds(Batch.Own);
    auto Next = Wanted->All.begin();
    for (int Hop = 0; Hop <= Wanted->LastHop; ++Hop) {
      AtHop[Hop] = Nodes;
      for (; Next != Wanted->All.end() && Plan.Sets[Next->Set].Hop == Hop;
           ++Next)
        drawBlock(*Next, &Batch.Draws->Neighbours);
    }
  }

  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override {
    if (Input.Kind != plan::BufferKind::Degree)
      return Structure::find(Input, To);
    const plan::Map &Map = Plan.Maps[Input.Map];
    Column<float> Degrees = Ops.make<float>(rows(Map.To));
    Ops.forEach(Degrees.Size,
                CountPicks<float>{frontierOf(Map.From, rowsOf(Map.To)),
                                  INT32_MAX, Degrees.Data});
    return Degrees.Data;
  }

private:
  /// A block, or the seed edges.
  struct DrawnEdges {
    RowColumn Positions, Sources, Destinations;
    const int64_t *Offsets = nullptr;
    /// The entries of its Neighbours that this step may not use, in order.
    RowColumn Hidden;
  };

  bool isSampled(SetId Set) const {
    return Plan.Sets[Set].Kind == SetKind::Sampled;
  }

  /// Those of a node set, or those that an edge set leads to.
  const NodeRows &rowsOf(SetId Set) const {
    const plan::Set &Described = Plan.Sets[Set];
    return AtHop[std::clamp(Described.Hop, 0, Wanted->LastHop)]
                [isEdgeSet(Plan, Set) ? endTable(Plan, Set, Described.Reversed)
                                      : rootTable(Plan, Set)];
  }

  // Under a time bound, a node or an edge can come once for each seed.
  int64_t mostRows(int64_t InWhole) const {
    return Whole.isTimed() ? INT32_MAX : InWhole;
  }

  RowColumn add(int Table, RowColumn New, const int64_t *Bounds) {
    return Ops.number(Nodes[Table], New, Bounds,
                      mostRows(dataset().Tables[Table].Rows));
  }

  void hide(RowColumn Scored) {
    NodeRows Groups;
    for (SetId Set : Plan.Sets.ids()) {
      const Neighbours *Index = Wanted->Indexes[Set];
      Drawn[Set].Hidden = {};
      if (!Index || Index->ByEndGroup.Offsets.empty() || Scored.Size.Most == 0)
        continue;
      if (const LinkData &Links = *Whole.links(); !Groups.Nodes.Data)
        Ops.number(
            Groups,
            Ops.take(Ops.table(Links.endGroups(Links.table())).Data, Scored),
            nullptr, INT32_MAX);
      const int64_t *Offsets = Ops.table(Index->ByEndGroup.Offsets).Data;
      Column<int64_t> Starts = Ops.make<int64_t>(Groups.Nodes.Size);
      Ops.forEach(Starts.Size, MeasureGroups<int64_t>{
                                   Offsets, Groups.Nodes.Data, Starts.Data});
      Count All{std::ssize(Index->Edges)};
      Column<int32_t> Entries = Ops.make<int32_t>(
          Ops.scan(Starts, std::min(All.Most,
                                    Starts.Size.Most * Index->MostOfOneGroup)));
      Ops.forEach(Starts.Size,
                  JoinGroups{Offsets, Starts.Data,
                             Ops.table(Index->ByEndGroup.Order).Data,
                             Groups.Nodes.Data, Entries.Data});
      Drawn[Set].Hidden =
          Ops.take(Entries.Data, Ops.sort(Entries, {nullptr, All}));
    }
  }

  void addSeeds(RowColumn Seeds) {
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
          Ops.filled(Links.Candidates.Size, Bounds[0]).Data);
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

  Frontier frontierOf(SetId Set, const NodeRows &Rows) {
    const Neighbours &Index = *Wanted->Indexes[Set];
    return {Rows.Nodes.Data,
            Rows.Bounds.Data,
            Ops.table(Index.Offsets).Data,
            Ops.table(Index.Times).Data,
            Ops.table(Index.ReplacedAt).Data,
            Ops.table(Index.Replaced),
            Drawn[Set].Hidden,
            Index.Loops};
  }

  // Each loop's loads are independent, so their cache misses overlap.
  void drawBlock(const Block &Next, const Random *Draws) {
    const Neighbours &Index = *Wanted->Indexes[Next.Set];
    const NodeRows &Rows = rowsOf(Next.Set);
    int Table = endTable(Plan, Next.Set, !Plan.Sets[Next.Set].Reversed);
    Frontier From = frontierOf(Next.Set, Rows);
    Column<int64_t> Offsets = Ops.make<int64_t>(Rows.Nodes.Size);
    Ops.forEach(Offsets.Size,
                CountPicks<int64_t>{From, Next.Fanout, Offsets.Data});
    Count Size = Ops.scan(Offsets, std::min(Offsets.Size.Most * Next.Longest,
                                            mostRows(std::ssize(Index.Edges))));
    if (Ops.isHost() && Size.Most + Nodes[Table].Nodes.size() > INT32_MAX)
      throw Error("a sample has more than 2147483647 rows; use a smaller batch "
                  "or fanout");
    Column<int32_t> Entries = Ops.make<int32_t>(Size),
                    Destinations = Ops.make<int32_t>(Size);
    Ops.forEach(Offsets.Size,
                PickEntries{From, Offsets.Data, Next.Latest ? nullptr : Draws,
                            Next.Set.Number, From.Nodes, Entries.Data,
                            Destinations.Data});
    Ops.forEach(Size, Take<int32_t>{Ops.table(Index.Edges).Data, Entries.Data,
                                    -1, Entries.Data});
    RowColumn Sources =
        add(Table, Ops.take(Ops.table(Index.OtherEnds).Data, Entries),
            Whole.isTimed() ? Ops.take(Rows.Bounds.Data, Destinations).Data
                            : nullptr);
    Drawn[Next.Set] = {Entries, Sources, Destinations, Offsets.Data,
                       From.Hidden};
  }

  RowColumn findPositions(SetId Set) override {
    if (!isSampled(Set))
      return Structure::findPositions(Set);
    return isEdgeSet(Plan, Set) ? Drawn[Set].Positions : rowsOf(Set).Nodes;
  }

  RowColumn ends(SetId Set, bool AtSource) override {
    if (!isSampled(Set))
      return Structure::ends(Set, AtSource);
    return AtSource ? Drawn[Set].Sources : Drawn[Set].Destinations;
  }

  const int64_t *knownOffsets(const plan::Map &Map) override {
    return Map.Kind == MapKind::Destination ? Drawn[Map.From].Offsets : nullptr;
  }

  // No later row can change an edge's ends and time, as it can its id.
  RowColumn randomKeys(SetId Set) override {
    SetId Base = Plan.Sets[Set].Base;
    if (!isSampled(Set) || !isEdgeSet(Plan, Set) ||
        Plan.Sets[Base].Kind == SetKind::Links || !Whole.isDated(Base))
      return globalIds(Set);
    Column<int32_t> Keys = Ops.make<int32_t>(rows(Set));
    Ops.forEach(Keys.Size, HashEdges{endsOfList(Base, true).Data,
                                     endsOfList(Base, false).Data,
                                     Ops.table(Edges->listed(Base).Times).Data,
                                     positions(Set).Data, Keys.Data});
    return Keys;
  }

  TimeColumn seedTimes(SetId Set) override {
    TimeColumn Bounds = rowsOf(Set).Bounds;
    return isEdgeSet(Plan, Set)
               ? TimeColumn(Ops.take(Bounds.Data, Drawn[Set].Destinations))
               : Bounds;
  }

  std::shared_ptr<const Blocks> Wanted;
  const Neighbourhoods &Whole;
  /// By table: the rows so far, and those at each hop.
  std::vector<NodeRows> Nodes;
  std::vector<std::vector<NodeRows>> AtHop;
  PerSet<DrawnEdges> Drawn;
};

std::unique_ptr<Structure> SampleSource::newSample(Indexer *Ops) const {
  return std::make_unique<Sample>(Drawn, Ops);
}

} // namespace gnnc
