#include "runtime/abi/SetInfo.h"

#include <algorithm>
#include <set>
#include <stdexcept>

namespace gnnc {

using plan::BufferKind;

int findTable(const plan::Model &Model, std::string_view Name) {
  auto Found = std::ranges::find(Model.Tables, Name, &plan::Table::Name);
  if (Found == Model.Tables.end())
    throw std::runtime_error("the trainer is damaged: it has no table " +
                             std::string(Name));
  return static_cast<int>(Found - Model.Tables.begin());
}

int rootTable(const plan::Plan &Plan, SetId Set) {
  while (Plan.Sets[Set].Base != plan::None)
    Set = Plan.Sets[Set].Base;
  return Plan.Sets[Set].Table;
}

SetId wholeSetOf(const plan::Plan &Plan, SetId Set) {
  return Set && Plan.Sets[Set].Kind == plan::SetKind::Sampled
             ? Plan.Sets[Set].Base
             : Set;
}

SetId combinedSetOf(const plan::Plan &Plan, SetId Set) {
  return Set && Plan.Sets[Set].First ? Plan.Maps[Plan.Sets[Set].First].From
                                     : Set;
}

bool isMadeOf(const plan::Plan &Plan, SetId Set, plan::SetKind Kind) {
  return Set && Plan.Sets[combinedSetOf(Plan, Set)].Kind == Kind;
}

SetId builtSetOf(const plan::Plan &Plan, SetId Set) {
  return isMadeOf(Plan, Set, plan::SetKind::Built) ? combinedSetOf(Plan, Set)
                                                   : SetId();
}

bool isEdgeSet(const plan::Plan &Plan, SetId Set) {
  const plan::Set &Described = Plan.Sets[wholeSetOf(Plan, Set)];
  if (Described.Kind != plan::SetKind::Table)
    return Described.Base != plan::None;
  return Plan.Declared.Tables[Described.Table].Kind == plan::TableKind::Edges;
}

bool isSharded(const plan::Plan &Plan, SetId Set) {
  if (Set && Plan.Sets[Set].First)
    return isSharded(Plan, Plan.Maps[Plan.Sets[Set].First].To);
  return Set && Plan.Sets[Set].Kind != plan::SetKind::Range;
}

int endTable(const plan::Plan &Plan, SetId Set, bool AtSource) {
  int Root = rootTable(Plan, Set);
  const plan::Table &Table = Plan.Declared.Tables[Root];
  if (Table.Kind != plan::TableKind::Edges)
    return AtSource ? Root : findTable(Plan.Declared, Table.Graphs);
  return findTable(Plan.Declared, AtSource ? Table.Source : Table.Destination);
}

int graphTableOf(const plan::Model &Model, int Table) {
  if (Model.Tables[Table].Kind == plan::TableKind::Edges)
    Table = findTable(Model, Model.Tables[Table].Destination);
  const plan::Table &Nodes = Model.Tables[Table];
  if (Nodes.Kind == plan::TableKind::Graphs)
    return Table;
  return Nodes.Graphs.empty() ? plan::None : findTable(Model, Nodes.Graphs);
}

std::vector<int> reachedTables(const plan::Plan &Plan) {
  std::set<int> Tables;
  for (SetId Set : Plan.Sets.ids()) {
    if (Plan.Sets[Set].Kind == plan::SetKind::Table)
      Tables.insert(Plan.Sets[Set].Table);
    if (Plan.Sets[Set].Kind != plan::SetKind::Nonzeros && isEdgeSet(Plan, Set))
      Tables.insert({endTable(Plan, Set, true), endTable(Plan, Set, false)});
  }
  return {Tables.begin(), Tables.end()};
}

int64_t boundRows(const plan::Plan &Plan, SetId Set,
                  std::span<const int64_t> TableRows) {
  auto Bound = [&](SetId Other) { return boundRows(Plan, Other, TableRows); };
  const plan::Set &Described = Plan.Sets[Set];
  switch (Described.Kind) {
  case plan::SetKind::Table:
  case plan::SetKind::Listed:
    return TableRows[Described.Table];
  case plan::SetKind::Range:
    return Described.Size;
  case plan::SetKind::Undirected:
    return 2 * Bound(Described.Base);
  case plan::SetKind::SelfLoops:
    return Bound(Described.Base) + TableRows[endTable(Plan, Set, false)];
  case plan::SetKind::Combinations:
    return Bound(combinedSetOf(Plan, Set));
  // The engine sizes the first. Only programs for the whole graph use the
  // second, and those count their rows.
  case plan::SetKind::Built:
  case plan::SetKind::Nonzeros:
    return 0;
  case plan::SetKind::Links:
    return Bound(Described.Base) * (Plan.Declared.Scored.Negatives + 1);
  case plan::SetKind::Sampled:
  case plan::SetKind::WithoutLoops:
  case plan::SetKind::Members:
    break;
  }
  return Bound(Described.Base);
}

bool isSorted(const plan::Map &Map) {
  return Map.Kind == plan::MapKind::Destination ||
         Map.Kind == plan::MapKind::CombinationSecond ||
         Map.Kind == plan::MapKind::Prefix || Map.Kind == plan::MapKind::All;
}

bool isInput(const plan::Buffer &Buffer) {
  switch (Buffer.Kind) {
  case BufferKind::Field:
  case BufferKind::Index:
  case BufferKind::Offsets:
  case BufferKind::WorkList:
  case BufferKind::Count:
  case BufferKind::Degree:
  case BufferKind::TrainMask:
  case BufferKind::RowCount:
  case BufferKind::Splits:
  case BufferKind::RowIds:
  case BufferKind::Images:
    return true;
  default:
    return false;
  }
}

size_t elementBytes(const plan::Buffer &Buffer) {
  switch (Buffer.Type) {
  case plan::ElementType::F16:
  case plan::ElementType::BF16:
    return 2;
  case plan::ElementType::I64:
    return 8;
  default:
    return 4;
  }
}

SetId domainOf(const plan::Plan &Plan, const plan::Buffer &Input) {
  return Input.Map ? Plan.Maps[Input.Map].From : Input.Set;
}

SetId rowSetOf(const plan::Plan &Plan, const plan::Buffer &Buffer) {
  if (Buffer.Kind == BufferKind::RowCount || Buffer.List != plan::None)
    return plan::None;
  return Buffer.Map && Buffer.Kind != BufferKind::Index
             ? Plan.Maps[Buffer.Map].To
             : domainOf(Plan, Buffer);
}

} // namespace gnnc
