#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"

#include <stdexcept>

namespace gnnc::codegen {
namespace {

/// The graph table whose graphs each have their own rows of a set, or None.
int graphsOf(const plan::Plan &Plan, SetId Set) {
  int Table = Set ? rootTable(Plan, Set) : plan::None;
  return Table == plan::None ? Table : graphTableOf(Plan.Declared, Table);
}

bool staysInGraph(const plan::Plan &Plan, const plan::Map &Map) {
  using enum plan::MapKind;
  switch (Map.Kind) {
  case Identity:
  case Source:
  case Destination:
  case Origin:
  case Graph:
    return graphsOf(Plan, Map.From) != plan::None &&
           graphsOf(Plan, Map.From) == graphsOf(Plan, Map.To);
  case Compose:
    return staysInGraph(Plan, Plan.Maps[Map.First]) &&
           staysInGraph(Plan, Plan.Maps[Map.Second]);
  // The values of these are not rows of a batch of graphs.
  case Field:
  case GlobalId:
  case Whole:
  case Prefix:
  case Slot:
  case All:
  case Listing:
  // These are numbered anew in each batch.
  case CombinationOf:
  case CombinationFirst:
  case CombinationSecond:
  case Positive:
    return false;
  }
  throw std::logic_error("an unknown kind of map");
}

/// Whether it also sends every row somewhere.
bool groupsWithinGraphs(const plan::Plan &Plan, const plan::Map &Map) {
  if (Map.Kind == plan::MapKind::Compose)
    return groupsWithinGraphs(Plan, Plan.Maps[Map.First]) &&
           groupsWithinGraphs(Plan, Plan.Maps[Map.Second]);
  return Map.StaysInGraph &&
         (Map.Kind != plan::MapKind::Origin ||
          Plan.Sets[Map.From].Kind != plan::SetKind::SelfLoops);
}

bool ignoresBatch(const plan::Plan &Plan, const plan::Map &Map) {
  if (Map.Kind == plan::MapKind::Compose)
    return Plan.Maps[Map.First].StaysInGraph &&
           ignoresBatch(Plan, Plan.Maps[Map.Second]);
  return Map.Kind == plan::MapKind::Field ||
         Map.Kind == plan::MapKind::GlobalId;
}

/// Not an input that mixes graphs, such as rows sorted by category.
bool isSliced(const plan::Plan &Plan, const plan::Buffer &Input) {
  if (!isInput(Input) || graphsOf(Plan, rowSetOf(Plan, Input)) == plan::None ||
      (Input.Order && !groupsWithinGraphs(Plan, Plan.Maps[Input.Order])))
    return false;
  if (!Input.Map)
    return true;
  const plan::Map &Map = Plan.Maps[Input.Map];
  if (Input.Kind == plan::BufferKind::Offsets)
    return groupsWithinGraphs(Plan, Map);
  return Map.StaysInGraph ||
         (Input.Kind == plan::BufferKind::Index && ignoresBatch(Plan, Map));
}

} // namespace

void markSlices(plan::Plan &Plan) {
  for (plan::Map &Map : Plan.Maps)
    Map.StaysInGraph = staysInGraph(Plan, Map);
  for (plan::Programs *Each : {&Plan.OnCpu, &Plan.OnCuda})
    for (plan::Program &Program : *Each)
      for (plan::Buffer &Buffer : Program.Buffers)
        Buffer.IsSliced = isSliced(Plan, Buffer);
}

} // namespace gnnc::codegen
