#include "runtime/graph/SetInfo.h"

#include "runtime/support/Error.h"

#include <algorithm>
#include <set>

namespace gnnc {
namespace {

int64_t boundRowsOf(const plan::Plan &Plan, std::span<const int64_t> TableRows,
                    int Set) {
  auto Bound = [&](int Other) { return boundRowsOf(Plan, TableRows, Other); };
  const plan::Set &Described = Plan.Sets[Set];
  switch (Described.Kind) {
  case plan::SetKind::Table:
    return TableRows[Described.Table];
  case plan::SetKind::Range:
    return Described.Size;
  case plan::SetKind::Undirected:
    return 2 * Bound(Described.Base);
  case plan::SetKind::SelfLoops:
    return Bound(Described.Base) + TableRows[destinationTable(Plan, Set)];
  case plan::SetKind::Pairs:
    return Bound(Plan.Maps[Described.First].From);
  case plan::SetKind::Entries:
    // Only programs for the whole graph use them, and those count their rows.
    return 0;
  case plan::SetKind::Links:
  case plan::SetKind::Sampled:
  case plan::SetKind::WithoutLoops:
  case plan::SetKind::Members:
    break;
  }
  return Bound(Described.Base);
}

} // namespace

int findTable(const plan::Model &Model, std::string_view Name) {
  auto Found = std::ranges::find(Model.Tables, Name, &plan::Table::Name);
  if (Found == Model.Tables.end())
    throw Error("the trainer is damaged: it has no table " + quote(Name));
  return static_cast<int>(Found - Model.Tables.begin());
}

int rootTable(const plan::Plan &Plan, int Set) {
  while (Plan.Sets[Set].Base != plan::None)
    Set = Plan.Sets[Set].Base;
  return Plan.Sets[Set].Table;
}

int wholeSetOf(const plan::Plan &Plan, int Set) {
  bool Sampled =
      Set != plan::None && Plan.Sets[Set].Kind == plan::SetKind::Sampled;
  return Sampled ? Plan.Sets[Set].Base : Set;
}

bool isMadeOf(const plan::Plan &Plan, int Set, plan::SetKind Kind) {
  if (Set != plan::None && Plan.Sets[Set].Kind == plan::SetKind::Pairs)
    Set = Plan.Maps[Plan.Sets[Set].First].From;
  return Set != plan::None && Plan.Sets[Set].Kind == Kind;
}

bool isEdgeSet(const plan::Plan &Plan, int Set) {
  const plan::Set &Described = Plan.Sets[wholeSetOf(Plan, Set)];
  if (Described.Kind != plan::SetKind::Table)
    return Described.Base != plan::None;
  return Plan.Declared.Tables[Described.Table].Kind == plan::TableKind::Edges;
}

int sourceTable(const plan::Plan &Plan, int Set) {
  int Root = rootTable(Plan, Set);
  const plan::Table &Table = Plan.Declared.Tables[Root];
  return Table.Kind == plan::TableKind::Edges
             ? findTable(Plan.Declared, Table.Source)
             : Root;
}

int destinationTable(const plan::Plan &Plan, int Set) {
  const plan::Table &Table = Plan.Declared.Tables[rootTable(Plan, Set)];
  return findTable(Plan.Declared, Table.Kind == plan::TableKind::Edges
                                      ? Table.Destination
                                      : Table.Graphs);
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
  for (int Set = 0; Set < std::ssize(Plan.Sets); ++Set) {
    if (Plan.Sets[Set].Kind == plan::SetKind::Table)
      Tables.insert(Plan.Sets[Set].Table);
    if (Plan.Sets[Set].Kind != plan::SetKind::Entries && isEdgeSet(Plan, Set))
      Tables.insert({sourceTable(Plan, Set), destinationTable(Plan, Set)});
  }
  return {Tables.begin(), Tables.end()};
}

std::vector<int64_t> boundRows(const plan::Plan &Plan,
                               std::span<const int64_t> TableRows) {
  std::vector<int64_t> Rows(Plan.Sets.size());
  for (int Set = 0; Set < std::ssize(Rows); ++Set)
    Rows[Set] = boundRowsOf(Plan, TableRows, Set);
  return Rows;
}

} // namespace gnnc
