#include "runtime/sample/Sample.h"

#include "runtime/graph/SetInfo.h"
#include "runtime/sample/Picking.h"
#include "runtime/support/Error.h"

namespace gnnc {

using plan::MapKind;

Sample::Sample(std::shared_ptr<const SamplePlan> Given)
    : Structure(Given->Graph->plan(), Given->Graph->dataset()),
      Wanted(std::move(Given)), Whole(*Wanted->Graph),
      Nodes(dataset().Tables.size()),
      Ends(Nodes.size(), std::vector<int64_t>(Wanted->LastHop + 1)),
      Drawn(Plan.Sets.size()) {}

void Sample::start(const LinkRows *Links, RowSpan Hidden) {
  Selected.selectLinks(Links);
  for (NodeRows &Each : Nodes)
    Each.clear(Whole.isTimed());
  for (size_t Set = 0; Set < Drawn.size(); ++Set) {
    const Neighbours *Index = Wanted->Indexes[Set];
    if (!Index || Index->ByTwins.Offsets.empty())
      continue;
    const auto &[Offsets, Entries] = Index->ByTwins;
    RowList &Out = Drawn[Set].Hidden;
    Out.clear();
    for (int32_t Edge : Hidden) {
      int32_t Group = Whole.links()->twins(Whole.links()->table())[Edge];
      Out.insert(Out.end(), Entries.begin() + Offsets[Group],
                 Entries.begin() + Offsets[Group + 1]);
    }
    std::ranges::sort(Out);
    Out.erase(std::ranges::unique(Out).begin(), Out.end());
  }
}

void Sample::draw(RowSpan Seeds, Random Draws) {
  start(&NoLinks, {});
  int Table = rootTable(Plan, Plan.Seeds);
  const data::Table &From = dataset().Tables[Table];
  if (isEdgeSet(Plan, Plan.Seeds)) {
    addSeedEdges(From, Seeds, Seeds, asRows(From.Sources),
                 asRows(From.Destinations));
  } else {
    std::span<const int64_t> Times = Whole.timesOf(From);
    Nodes[Table].expect(Seeds.size());
    for (int32_t Seed : Seeds)
      Nodes[Table].add(Seed, Times.empty() ? 0 : Whole.boundFor(Times[Seed]));
  }
  drawHops(Draws);
}

void Sample::draw(const LinkRows &Links, RowSpan Hidden, Random Draws) {
  start(&Links, Hidden);
  if (!Links.Candidates.empty()) {
    int64_t Bound =
        Whole.boundFor(Whole.timesOf(*Links.From)[Links.Originals[0]]);
    Nodes[Links.CandidateTable].expect(Links.Candidates.size());
    for (int32_t Node : Links.Candidates)
      Nodes[Links.CandidateTable].add(Node, Bound);
  }
  fillIdentity(Places, Links.size());
  addSeedEdges(*Links.From, Places, Links.Originals, Links.Sources,
               Links.Destinations);
  drawHops(Draws);
}

/// `Rows` are in `From`, and the ends are indexed by `Wholes`.
void Sample::addSeedEdges(const data::Table &From, RowSpan Wholes, RowSpan Rows,
                          RowSpan Sources, RowSpan Destinations) {
  std::span<const int64_t> Times = Whole.timesOf(From);
  auto Add = [&](int Table, RowSpan AtEnd) {
    Nodes[Table].expect(Wholes.size());
    Scratch.resize(Wholes.size());
    for (size_t I = 0; I < Wholes.size(); ++I)
      Scratch[I] = Nodes[Table].add(
          AtEnd[Wholes[I]], Times.empty() ? 0 : Whole.boundFor(Times[Rows[I]]));
  };
  Edges &Out = Drawn[Plan.Seeds];
  Add(From.DestinationTable, Destinations);
  countGroups(Scratch, Nodes[From.DestinationTable].nodes().size(),
              Out.Offsets);
  sortByGroup(Scratch, Out.Offsets, Order);
  Add(From.SourceTable, Sources);
  gatherRows(Scratch, Order, Out.Sources);
  gatherRows(Wholes, Order, Out.Wholes);
  Out.Offsets.resize(Nodes[From.DestinationTable].nodes().size() + 1,
                     std::ssize(Wholes));
}

void Sample::drawHops(Random Draws) {
  auto Next = Wanted->Blocks.begin();
  for (int Hop = 0; Hop <= Wanted->LastHop; ++Hop) {
    for (size_t Table = 0; Table < Nodes.size(); ++Table)
      Ends[Table][Hop] = std::ssize(Nodes[Table].nodes());
    for (; Next != Wanted->Blocks.end() && Next->Hop == Hop; ++Next)
      drawBlock(*Next, Draws.of(Next->Set));
  }
}

Sample::Choices Sample::choicesOf(int Set, const NodeRows &Near, int64_t Row) {
  const Neighbours &Index = *Wanted->Indexes[Set];
  int32_t Node = Near.nodes()[Row];
  int64_t First = Index.Offsets[Node] + Index.Loops,
          End = Index.Offsets[Node + 1];
  if (const int64_t *Times = Index.Times.data(); !Index.Times.empty())
    End =
        std::lower_bound(Times + First, Times + End, Near.boundOf(Row)) - Times;
  const RowList &All = Drawn[Set].Hidden;
  RowSpan Hidden(std::ranges::lower_bound(All, First),
                 std::ranges::lower_bound(All, End));
  if (const RowList &Replaced = Index.Replaced; !Replaced.empty()) {
    Skipped.assign(Hidden.begin(), Hidden.end());
    for (auto Entry = std::ranges::lower_bound(Replaced, First);
         Entry != Replaced.end() && *Entry < End; ++Entry)
      if (Index.ReplacedAt[Entry - Replaced.begin()] < Near.boundOf(Row) &&
          !std::ranges::binary_search(Hidden, *Entry))
        Skipped.push_back(*Entry);
    if (!Hidden.empty())
      std::ranges::sort(Skipped);
    Hidden = Skipped;
  }
  return {First, End - First - std::ssize(Hidden), Hidden};
}

// Each loop's loads are independent, so their cache misses overlap.
void Sample::drawBlock(const SamplePlan::Block &Block, Random Draws) {
  constexpr int64_t Ahead = 8;
  const Neighbours &Index = *Wanted->Indexes[Block.Set];
  const NodeRows &Near = Nodes[Block.Near];
  int64_t Rows = Ends[Block.Near][Block.Hop];
  Edges &Out = Drawn[Block.Set];
  Out.Offsets.assign(1, 0);
  Out.Wholes.clear();
  for (int64_t Row = 0; Row < Rows; ++Row) {
    if (Row + Ahead < Rows)
      __builtin_prefetch(&Index.Offsets[Near.nodes()[Row + Ahead]]);
    auto [First, Count, Hidden] = choicesOf(Block.Set, Near, Row);
    int64_t Taken =
        Block.Fanout == Fanouts::All ? Count : std::min(Count, Block.Fanout);
    if (Index.Loops > 0)
      Out.Wholes.push_back(static_cast<int32_t>(First - 1));
    Out.Offsets.push_back(std::ssize(Out.Wholes) + Taken);
    if (Out.Offsets.back() + std::ssize(Nodes[Block.Far].nodes()) > INT32_MAX)
      throw Error("a sample has more than 2147483647 rows; use a smaller batch "
                  "or fanout");
    Out.Wholes.resize(Out.Offsets.back());
    std::span<int32_t> Picks = std::span(Out.Wholes).last(Taken);
    if (Block.Latest)
      std::iota(Picks.begin(), Picks.end(),
                static_cast<int32_t>(Count - Taken));
    else
      pickDistinct(Count, Draws.of(Near.nodes()[Row]), Picks);
    if (!Hidden.empty())
      std::ranges::sort(Picks);
    for (int32_t &Pick : Picks) {
      for (; !Hidden.empty() && Hidden.front() <= First + Pick; ++First)
        Hidden = Hidden.subspan(1);
      Pick += static_cast<int32_t>(First);
    }
  }
  gatherRows(Index.Edges, Out.Wholes, Out.Wholes);
  gatherRows(Index.FarEnds, Out.Wholes, Out.Sources);
  NodeRows &Far = Nodes[Block.Far];
  Far.expect(Out.Sources.size());
  for (int64_t Row = 0; Row < Rows; ++Row)
    for (int64_t I = Out.Offsets[Row]; I < Out.Offsets[Row + 1]; ++I) {
      if (I + Ahead < std::ssize(Out.Sources))
        Far.prefetch(Out.Sources[I + Ahead], Near.boundOf(Row));
      Out.Sources[I] = Far.add(Out.Sources[I], Near.boundOf(Row));
    }
  leaveRoom(Out.Sources);
}

RowSpan Sample::wholes(int Set) {
  if (isEdgeSet(Plan, Set))
    return Drawn[Set].Wholes;
  int Table = rootTable(Plan, Set);
  return Nodes[Table].nodes().first(
      Ends[Table][std::min(Plan.Sets[Set].Hop, Wanted->LastHop)]);
}

int64_t Sample::rows(int Set) {
  return isSampled(Set) ? std::ssize(wholes(Set)) : Structure::rows(Set);
}

std::span<const int64_t> Sample::offsets(int Map) {
  int From = Plan.Maps[Map].From;
  if (Plan.Maps[Map].Kind == MapKind::Destination && isSampled(From))
    return Drawn[From].Offsets;
  return Structure::offsets(Map);
}

void Sample::writeDegrees(int Map, float *To) {
  int Set = Plan.Maps[Map].From, Rows = Plan.Maps[Map].To;
  const NodeRows &Near = Nodes[rootTable(Plan, Rows)];
  for (int64_t Row = 0, Count = rows(Rows); Row < Count; ++Row)
    To[Row] = static_cast<float>(choicesOf(Set, Near, Row).Count +
                                 Wanted->Indexes[Set]->Loops);
}

RowSpan Sample::globalIds(int Set) {
  if (!isSampled(Set))
    return Structure::globalIds(Set);
  if (Plan.Sets[Plan.Sets[Set].Base].Kind != plan::SetKind::Links)
    return wholes(Set);
  return Drawn[Set].Ids.get(Selected.version(), [&](RowList &Out) {
    gatherRows(Selected.links().Ids, wholes(Set), Out);
  });
}

RowSpan Sample::randomKeys(int Set) {
  bool Identified =
      Whole.isTimed() && isSampled(Set) && isEdgeSet(Plan, Set) &&
      Whole.identify(Plan.Sets[Set].Base, wholes(Set), Drawn[Set].Keys);
  return Identified ? Drawn[Set].Keys : globalIds(Set);
}

RowSpan Sample::tableRows(int Set) {
  int Base = Plan.Sets[Set].Base;
  if (!isSampled(Set) || Plan.Sets[Base].Base == plan::None ||
      Plan.Sets[Base].Kind == plan::SetKind::Links)
    return Structure::tableRows(Set);
  return Drawn[Set].Ids.get(Selected.version(), [&](RowList &Out) {
    Out.resize(rows(Set));
    std::ranges::copy(wholes(Set), Out.begin());
    Whole.toTableRows(Base, Out);
  });
}

const EdgeList &Sample::listedEdges(int Set) {
  return Plan.Sets[Set].Kind == plan::SetKind::Links
             ? Structure::listedEdges(Set)
             : Whole.listed(Set);
}

std::span<const int64_t> Sample::seedTimes(int Set) {
  if (!isEdgeSet(Plan, Set))
    return Nodes[rootTable(Plan, Set)].bounds().first(rows(Set));
  const NodeRows &Near =
      Nodes[Plan.Sets[Set].Reversed ? sourceTable(Plan, Set)
                                    : destinationTable(Plan, Set)];
  const std::vector<int64_t> &Offsets = Drawn[Set].Offsets;
  return Drawn[Set].SeedTimes.get(Selected.version(), [&](auto &Out) {
    Out.resize(rows(Set));
    for (int64_t Row = 0; Row + 1 < std::ssize(Offsets); ++Row)
      std::fill(Out.begin() + Offsets[Row], Out.begin() + Offsets[Row + 1],
                Near.boundOf(Row));
  });
}

void Sample::evaluate(const plan::Map &Map, RowList &Out) {
  auto Copy = [&](RowSpan From) {
    Out.resize(From.size());
    std::ranges::copy(From, Out.begin());
  };
  bool LeavesSample = Map.Kind == MapKind::Compose &&
                      Plan.Maps[Map.First].Kind == MapKind::Whole;
  if (LeavesSample || Map.Kind == MapKind::Whole) {
    Copy(wholes(Map.From));
    if (LeavesSample)
      Whole.follow(Map.Second, Selected.links(), Out);
  } else if (isSampled(Map.From) && Map.Kind == MapKind::Source) {
    Copy(Drawn[Map.From].Sources);
  } else if (isSampled(Map.From) && Map.Kind == MapKind::Destination) {
    const std::vector<int64_t> &Offsets = Drawn[Map.From].Offsets;
    Out.resize(rows(Map.From));
    for (int32_t Row = 0; Row + 1 < std::ssize(Offsets); ++Row)
      std::fill(Out.begin() + Offsets[Row], Out.begin() + Offsets[Row + 1],
                Row);
  } else {
    Structure::evaluate(Map, Out);
  }
}

} // namespace gnnc
