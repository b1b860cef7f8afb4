#include "runtime/feed/sample/Blocks.h"

#include "runtime/support/Error.h"

namespace gnnc {

Blocks::Blocks(const std::shared_ptr<Neighbourhoods> &Graph,
               const plan::Program &Program, const Fanouts &Wanted,
               const std::shared_ptr<BatchOrder> &Seeds)
    : Whole(Graph), Links(std::dynamic_pointer_cast<LinkBatches>(Seeds)),
      Indexes(Graph->plan().Sets.size()), Tight(!Graph->isTimed()) {
  const plan::Plan &Plan = Graph->plan();
  auto Index = [&](SetId Set) {
    return Indexes[Set] =
               &Graph->of(Plan.Sets[Set].Base, Plan.Sets[Set].Reversed,
                          Seeds->mostHidden() > 0);
  };
  for (SetId Used : Program.Sets) {
    SetId Set = combinedSetOf(Plan, Used);
    int Hop = Plan.Sets[Set].Hop;
    if (Plan.Sets[Set].Kind != plan::SetKind::Sampled || Hop < 0 ||
        Indexes[Set])
      continue;
    LastHop = std::max(LastHop, Hop + (isEdgeSet(Plan, Set) ? 1 : 0));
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
    All.insert(std::ranges::upper_bound(
                   All, Hop, {},
                   [&](const Block &Each) { return Plan.Sets[Each.Set].Hop; }),
               {Set, Fanout,
                std::min(Edges.MostOfOneNode, Fanout + Edges.Loops),
                Wanted.Latest && !Edges.Times.empty()});
  }
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Buffer.Kind == plan::BufferKind::Degree)
      Index(Plan.Maps[Buffer.Map].From);
}

void Picker::hide(RowColumn Scored) {
  NodeRows Groups;
  for (SetId Set : Wanted.Whole->plan().Sets.ids()) {
    const Neighbours *Index = Wanted.Indexes[Set];
    Hidden[Set] = {};
    if (!Index || Index->ByEndGroup.Offsets.empty() || Scored.Size.Most == 0)
      continue;
    if (const LinkData &Links = *Wanted.Whole->links(); !Groups.Nodes.Data)
      Ops.number(
          Groups,
          Ops.take(Ops.table(Links.endGroups(Links.table())).Data, Scored),
          nullptr, INT32_MAX);
    const int64_t *Offsets = Ops.table(Index->ByEndGroup.Offsets).Data;
    Column<int64_t> Starts = Ops.make<int64_t>(Groups.Nodes.Size);
    Ops.forEach(Starts.Size, MeasureGroups<int64_t>{Offsets, Groups.Nodes.Data,
                                                    Starts.Data});
    Count All{std::ssize(Index->Edges)};
    Column<int32_t> Entries = Ops.make<int32_t>(Ops.scan(
        Starts, std::min(All.Most, Starts.Size.Most * Index->MostOfOneGroup)));
    Ops.forEach(Starts.Size, JoinGroups{Offsets, Starts.Data,
                                        Ops.table(Index->ByEndGroup.Order).Data,
                                        Groups.Nodes.Data, Entries.Data});
    Hidden[Set] = Ops.take(Entries.Data, Ops.sort(Entries, {nullptr, All}));
  }
}

Frontier Picker::frontierOf(SetId Set, const NodeRows &Rows) {
  const Neighbours &Index = *Wanted.Indexes[Set];
  return {Rows.Nodes.Data,
          Rows.Bounds.Data,
          Ops.table(Index.Offsets).Data,
          Ops.table(Index.Times).Data,
          Ops.table(Index.ReplacedAt).Data,
          Ops.table(Index.Replaced),
          Hidden[Set],
          Index.Loops};
}

// Each loop's loads are independent, so their cache misses overlap.
Picks Picker::pick(const Block &Next, const NodeRows &Rows,
                   const int32_t *Numbers, const Random *Draws) {
  const Neighbours &Index = *Wanted.Indexes[Next.Set];
  Frontier From = frontierOf(Next.Set, Rows);
  Column<int64_t> Offsets = Ops.make<int64_t>(Rows.Nodes.Size);
  Ops.forEach(Offsets.Size,
              CountPicks<int64_t>{From, Next.Fanout, Offsets.Data});
  Count Size = Ops.scan(Offsets, std::min(Offsets.Size.Most * Next.Longest,
                                          Wanted.mostRows(Index.MostInWhole)));
  if (Ops.isHost())
    checkSampleSize(Size.Most);
  Column<int32_t> Entries = Ops.make<int32_t>(Size),
                  Destinations = Ops.make<int32_t>(Size);
  Ops.forEach(Offsets.Size,
              PickEntries{From, Offsets.Data, Next.Latest ? nullptr : Draws,
                          Next.Set.Number, Numbers, Entries.Data,
                          Destinations.Data});
  Ops.forEach(Size, Take<int32_t>{Ops.table(Index.Edges).Data, Entries.Data, -1,
                                  Entries.Data});
  return {Entries, Ops.take(Ops.table(Index.OtherEnds).Data, Entries),
          Destinations, Offsets.Data};
}

const float *Picker::degrees(SetId Set, const NodeRows &Rows) {
  Column<float> Degrees = Ops.make<float>(Rows.Nodes.Size);
  Ops.forEach(Degrees.Size, CountPicks<float>{frontierOf(Set, Rows), INT32_MAX,
                                              Degrees.Data});
  return Degrees.Data;
}

void checkSampleSize(int64_t Rows) {
  if (Rows > INT32_MAX)
    throw Error("a sample has more than 2147483647 rows; use a smaller batch "
                "or fanout");
}

} // namespace gnnc
