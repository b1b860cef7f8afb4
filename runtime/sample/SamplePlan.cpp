#include "runtime/sample/SamplePlan.h"

#include "runtime/exec/Shape.h"
#include "runtime/graph/SetInfo.h"

namespace gnnc {

using plan::SetKind;

SamplePlan::SamplePlan(std::shared_ptr<Neighbourhoods> Whole,
                       const plan::Program &Program, const Fanouts &Wanted,
                       bool MayHide)
    : Graph(Whole), Indexes(Whole->plan().Sets.size()) {
  const plan::Plan &Plan = Whole->plan();
  auto Index = [&](int Set) {
    Indexes[Set] =
        &Whole->of(Plan.Sets[Set].Base, Plan.Sets[Set].Reversed, MayHide);
  };
  Whole->prepare(Plan.Sets[Plan.Seeds].Base);
  for (int Set : setsUsedBy(Plan, Program)) {
    if (Plan.Sets[Set].Kind == SetKind::Pairs)
      Set = Plan.Maps[Plan.Sets[Set].First].From;
    const plan::Set &Described = Plan.Sets[Set];
    if (Described.Kind != SetKind::Sampled || Described.Hop < 0 || Indexes[Set])
      continue;
    LastHop = std::max(LastHop, Described.Hop + (isEdgeSet(Plan, Set) ? 1 : 0));
    if (!isEdgeSet(Plan, Set))
      continue;
    Index(Set);
    const plan::Table &Root = Plan.Declared.Tables[rootTable(Plan, Set)];
    Block Added{Set,
                Described.Hop,
                destinationTable(Plan, Set),
                sourceTable(Plan, Set),
                Root.Kind == plan::TableKind::Edges
                    ? Wanted.at(Root.Name, Described.Hop)
                    : Fanouts::All,
                Wanted.Latest && !Indexes[Set]->Times.empty()};
    if (Described.Reversed)
      std::swap(Added.Near, Added.Far);
    Blocks.insert(std::ranges::upper_bound(Blocks, Added.Hop, {}, &Block::Hop),
                  Added);
  }
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Buffer.Kind == plan::BufferKind::Degree)
      Index(Plan.Maps[Buffer.Map].From);
}

RowBounds SamplePlan::bounds(int64_t Seeds) const {
  const plan::Plan &Plan = Graph->plan();
  const std::vector<data::Table> &Tables = Graph->dataset().Tables;
  // Under a time bound, a node or an edge can come once for each seed.
  auto Clip = [&](int64_t Rows, int64_t Whole) {
    return std::min(Rows, Graph->isTimed() ? INT32_MAX : Whole);
  };
  RowBounds Most{std::vector<int64_t>(Plan.Sets.size()), !Graph->isTimed()};
  std::vector Nodes(LastHop + 1, std::vector<int64_t>(Tables.size()));
  auto Add = [&](int Hop, int Table, int64_t Rows) {
    for (; Hop <= LastHop; ++Hop)
      Nodes[Hop][Table] = Clip(Nodes[Hop][Table] + Rows, Tables[Table].Rows);
  };
  Most.Rows[Plan.Seeds] = Seeds;
  if (isEdgeSet(Plan, Plan.Seeds)) {
    Add(0, sourceTable(Plan, Plan.Seeds), Seeds);
    Add(0, destinationTable(Plan, Plan.Seeds), Seeds);
  } else {
    Add(0, rootTable(Plan, Plan.Seeds), Seeds);
  }
  for (const Block &Each : Blocks) {
    const Neighbours &Index = *Indexes[Each.Set];
    Most.Rows[Each.Set] = Clip(Nodes[Each.Hop][Each.Near] * Each.mostOf(Index),
                               std::ssize(Index.Edges));
    Add(Each.Hop + 1, Each.Far, Most.Rows[Each.Set]);
    Most.Tight &= Each.Fanout != Fanouts::All || Index.MostOfOneNode <= 1;
  }
  for (int Set = 0; Set < std::ssize(Plan.Sets); ++Set) {
    const plan::Set &Described = Plan.Sets[Set];
    if (Described.Kind == SetKind::Sampled && !isEdgeSet(Plan, Set)) {
      Most.Rows[Set] =
          Nodes[std::min(Described.Hop, LastHop)][rootTable(Plan, Set)];
    } else if (Described.Kind == SetKind::Pairs) {
      const plan::Map &First = Plan.Maps[Described.First];
      int64_t Categories = Plan.Sets[Plan.Maps[Described.Second].To].Size;
      int64_t Ends = Plan.Sets[First.To].Kind == SetKind::Sampled
                         ? Most.Rows[First.To]
                         : INT32_MAX;
      Most.Rows[Set] = std::min(Most.Rows[First.From], Ends * Categories);
    }
  }
  return Most;
}

} // namespace gnnc
