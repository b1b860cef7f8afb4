#include "runtime/batch/Slicing.h"

#include "runtime/exec/Shape.h"
#include "runtime/graph/Inputs.h"
#include "runtime/graph/SetInfo.h"

namespace gnnc {

using plan::BufferKind;
using plan::MapKind;

bool Slicing::isByGraph(int Set) const {
  int Table = Set == plan::None ? plan::None : rootTable(Plan, Set);
  return Table != plan::None &&
         graphTableOf(Plan.Declared, Table) == GraphTable;
}

bool Slicing::staysInGraph(int Map) const {
  const plan::Map &Described = Plan.Maps[Map];
  switch (Described.Kind) {
  case MapKind::Identity:
  case MapKind::Source:
  case MapKind::Destination:
  case MapKind::Origin:
    return isByGraph(Described.From);
  case MapKind::Compose:
    return staysInGraph(Described.First) && staysInGraph(Described.Second);
  default:
    return false;
  }
}

bool Slicing::ignoresBatch(int Map) const {
  const plan::Map &Described = Plan.Maps[Map];
  if (Described.Kind == MapKind::Compose)
    return staysInGraph(Described.First) && ignoresBatch(Described.Second);
  return isByGraph(Described.From) && (Described.Kind == MapKind::Field ||
                                       Described.Kind == MapKind::GlobalId);
}

bool Slicing::mayDropRows(int Map) const {
  const plan::Map &Described = Plan.Maps[Map];
  if (Described.Kind == MapKind::Compose)
    return mayDropRows(Described.First) || mayDropRows(Described.Second);
  return Described.Kind == MapKind::Origin &&
         Plan.Sets[Described.From].Kind == plan::SetKind::SelfLoops;
}

bool Slicing::groupsWithinGraphs(int Map) const {
  return staysInGraph(Map) && !mayDropRows(Map);
}

std::optional<SliceRule> Slicing::ruleFor(const plan::Buffer &Input) const {
  int Rows = rowSetOf(Plan, Input);
  if (!isByGraph(Rows))
    return std::nullopt;
  switch (Input.Kind) {
  case BufferKind::Field:
  case BufferKind::TrainMask:
    return {{elementBytes(Input) == 2 ? SliceKind::Halves : SliceKind::Words,
             Rows}};
  case BufferKind::Count:
  case BufferKind::Degree:
    if (staysInGraph(Input.Map))
      return {{SliceKind::Words, Rows}};
    break;
  case BufferKind::Offsets:
    if (groupsWithinGraphs(Input.Map))
      return {{SliceKind::Offsets, Rows, Plan.Maps[Input.Map].From}};
    break;
  case BufferKind::Index:
    if (Input.Order != plan::None && !groupsWithinGraphs(Input.Order))
      break;
    if (staysInGraph(Input.Map))
      return {{SliceKind::Indices, Rows, Plan.Maps[Input.Map].To}};
    if (ignoresBatch(Input.Map))
      return {{SliceKind::Words, Rows}};
    break;
  default:
    break;
  }
  return std::nullopt;
}

} // namespace gnnc
