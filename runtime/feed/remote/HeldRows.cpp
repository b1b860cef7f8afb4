#include "runtime/feed/remote/HeldRows.h"

namespace gnnc {
namespace {

bool isIndexOf(const plan::Plan &Plan, const plan::Buffer &Input,
               plan::MapKind Kind) {
  return Input.Kind == plan::BufferKind::Index &&
         Plan.Maps[Input.Map].Kind == Kind;
}

bool holdsNumbersInWhole(const plan::Plan &Plan, const plan::Buffer &Input) {
  return Input.Kind == plan::BufferKind::RowIds ||
         isIndexOf(Plan, Input, plan::MapKind::Whole);
}

/// A sample has its edges' ends and its nodes' numbers, and the skeleton has
/// all that is on the pairs.
bool isRemote(const plan::Plan &Plan, const plan::Buffer &Input) {
  using enum plan::MapKind;
  if (!isInput(Input) || Input.BuiltBy != plan::None ||
      Input.Kind == plan::BufferKind::RowCount)
    return false;
  SetId Set = rowSetOf(Plan, Input);
  if (Plan.Sets[Set].Kind != plan::SetKind::Sampled ||
      Plan.Sets[Plan.Sets[Set].Base].Kind == plan::SetKind::Links)
    return false;
  if (holdsNumbersInWhole(Plan, Input) || isIndexOf(Plan, Input, GlobalId))
    return isEdgeSet(Plan, Set);
  return !isIndexOf(Plan, Input, Source) &&
         !isIndexOf(Plan, Input, Destination) && !isIndexOf(Plan, Input, Slot);
}

} // namespace

RemoteInputs::RemoteInputs(const Neighbourhoods &Graph,
                           const plan::Program &Program) {
  const plan::Plan &Plan = Graph.plan();
  for (const plan::Buffer &Input : Program.Buffers) {
    if (!isRemote(Plan, Input) || !Contents.insert(Input.Content).second)
      continue;
    SetId Set = rowSetOf(Plan, Input);
    BySet[Set].push_back(&Input);
    // The ranks number a derived set together, which a builder's thread cannot.
    if (holdsNumbersInWhole(Plan, Input) ||
        (isIndexOf(Plan, Input, plan::MapKind::GlobalId) &&
         !Graph.isKeyedByEnds(Set)))
      Graph.edges()->globalIds(Plan.Sets[Set].Base);
  }
}

void HeldRows::select(const NodeRows &Rows) {
  Asked = Rows;
  selectLinks({});
}

std::optional<const void *> HeldRows::find(const plan::Buffer &Input,
                                           void *To) {
  if (Input.Kind == plan::BufferKind::Degree)
    return Local.degrees(Plan.Maps[Input.Map].From, Asked);
  if (holdsNumbersInWhole(Plan, Input))
    return globalIds(rowSetOf(Plan, Input)).Data;
  return Structure::find(Input, To);
}

RowColumn HeldRows::randomKeys(SetId Set) {
  if (!Graph.isKeyedByEnds(Set))
    return globalIds(Set);
  SetId Base = Plan.Sets[Set].Base;
  auto Ends = [&](bool AtSource) {
    const data::Table &Nodes = dataset().Tables[endTable(Plan, Set, AtSource)];
    return Ops
        .take(Nodes.InPart->Global->data(),
              Ops.take(endsOfList(Base, AtSource).Data, Asked.Nodes))
        .Data;
  };
  const int64_t *Times = nullptr;
  if (std::span<const int64_t> Listed = Edges->listed(Base).Times;
      !Listed.empty())
    Times = Ops.take(Listed.data(), Asked.Nodes).Data;
  // A part with none of a dated table's edges still has the added loops.
  else if (tableOf(Set).Kind == plan::TableKind::Edges &&
           Graph.isDated(tableOf(Set)))
    Times = Ops.filled(Asked.Nodes.Size, data::Always).Data;
  Column<int32_t> Keys = Ops.make<int32_t>(Asked.Nodes.Size);
  Ops.forEach(Keys.Size, HashEdges{Ends(true), Ends(false), Times,
                                   Ops.enumerate(Keys.Size).Data, Keys.Data});
  return Keys;
}

} // namespace gnnc
