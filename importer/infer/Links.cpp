#include "importer/infer/Links.h"

#include "importer/infer/Headings.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <functional>
#include <numeric>

namespace gnnc::importer {
namespace {

struct Reference {
  const TableIds &Table;
  std::string Role;
  const IdColumn &Ids;
  /// The member of the table's set that names the other.
  std::string &Target;
};

using Candidates = std::vector<const TableIds *>;

/// Keeps those that `Accepts`, if there are any.
void prefer(Candidates &Tables,
            const std::function<bool(const TableIds *)> &Accepts) {
  if (std::ranges::any_of(Tables, Accepts))
    std::erase_if(Tables, std::not_fn(Accepts));
}

/// The tables that hold the most of the sample, or all if it is empty.
Candidates bestTables(const Reference &Column,
                      const std::deque<TableIds> &Tables) {
  const bool IsGraph = Column.Role == "graph";
  Candidates Best;
  for (const TableIds &Table : Tables)
    if (!Table.isEdges() && (!IsGraph || Table.Set->Graphs.empty()))
      Best.push_back(&Table);
  if (const auto Space = Column.Table.IdSpaces.find(Column.Role);
      Space != Column.Table.IdSpaces.end())
    prefer(Best, [&](const TableIds *Table) {
      return Table->IdSpaces.contains("id") &&
             Table->IdSpaces.at("id") == Space->second;
    });
  const auto ShareIn = [&](const TableIds *Table) {
    return Column.Ids.shareIn(Table->key());
  };
  double Most = Column.Ids.Sample.empty() ? 0 : 1e-9;
  for (const TableIds *Table : Best)
    Most = std::max(Most, ShareIn(Table));
  std::erase_if(Best, [&](const auto *Table) { return ShareIn(Table) < Most; });
  // An edge rarely ends at a graph.
  prefer(Best, [&](const TableIds *Table) {
    return IsGraph || std::ranges::none_of(Tables, [&](const TableIds &Other) {
             return Other.Set->Graphs == Table->Set->Name;
           });
  });
  return Best;
}

std::string chooseTable(const Reference &Column, Candidates Tables) {
  const std::string &Own = Column.Table.Set->Name;
  prefer(Tables, [&](const TableIds *Table) {
    return isNamedEnd(Own, Column.Role, Table->Set->Name) ||
           namesTable(Column.Ids.Heading, Table->Subject);
  });
  // To name every row of a table and no more is no chance, unless it is tiny.
  prefer(Tables, [&](const TableIds *Table) {
    constexpr int64_t LeastRows = 8;
    return Table->Rows >= LeastRows && Column.Ids.numbers(Table->Rows);
  });
  // With no rows, any ends will do: a store lets a model choose others.
  if (Tables.size() == 1 || Column.Ids.Sample.empty())
    return Tables.front()->Set->Name;
  std::vector<std::string> Names;
  for (const TableIds *Table : Tables)
    Names.push_back(Table->Set->Name);
  throw Error(fmt::format(
      "the ids in column {} of '{}' fit each of the tables {}; say which with "
      "{}",
      quote(Column.Ids.Heading), Own, data::listNames(Names),
      Column.Role == "graph"
          ? "--model, or leave the others out with --skip"
          : fmt::format("--ends {}=SOURCE:DESTINATION", Own)));
}

bool overlap(const IdColumn &First, const IdColumn &Second) {
  return std::ranges::any_of(First.Sample, [&](uint64_t Hash) {
    return Second.Sample.contains(Hash);
  });
}

/// Ends whose ids are in no table are one set if they share ids, or if they are
/// the numbered ends of one edge table.
void nameImpliedSets(const std::vector<Reference> &Loose,
                     const std::deque<TableIds> &Tables) {
  std::vector<size_t> Group(Loose.size());
  std::iota(Group.begin(), Group.end(), 0);
  for (size_t I = 0; I < Loose.size(); ++I) {
    for (size_t J = 0; J < I; ++J) {
      const Reference &A = Loose[I], &B = Loose[J];
      if ((&A.Table == &B.Table && A.Ids.Numeric && B.Ids.Numeric) ||
          overlap(A.Ids, B.Ids))
        std::ranges::replace(Group, size_t{std::max(Group[I], Group[J])},
                             size_t{std::min(Group[I], Group[J])});
    }
  }
  const bool Single = std::ranges::count(Group, 0) == std::ssize(Group) &&
                      std::ranges::none_of(Tables, [](const TableIds &Table) {
                        return Table.Set->Name == "node";
                      });
  for (size_t I = 0; I < Loose.size(); ++I) {
    const Reference &First = Loose[Group[I]];
    Loose[I].Target =
        Single ? "node" : First.Table.Set->Name + "_" + First.Role;
    note(fmt::format("no table has the ids in column {} of '{}', so they are "
                     "taken as the node set '{}'; --ends says otherwise",
                     quote(Loose[I].Ids.Heading), Loose[I].Table.Set->Name,
                     Loose[I].Target));
  }
}

} // namespace

void resolveLinks(std::deque<TableIds> &Tables) {
  std::vector<Reference> Loose;
  const auto Resolve = [&](const TableIds &Table, const std::string &Role,
                           std::string &Target) {
    if (Target != UnknownSet)
      return;
    const Reference Column{Table, Role, *Table.Roles.at(Role), Target};
    if (const Candidates Best = bestTables(Column, Tables); !Best.empty()) {
      Target = chooseTable(Column, Best);
    } else if (Role == "graph") {
      Target = "graph";
      note(fmt::format(
          "column {} of '{}' says which row of '{}' each node is in; if it is "
          "a field, give it another name with --rename",
          quote(Column.Ids.Heading), Table.Set->Name, Target));
    } else {
      Loose.push_back(Column);
    }
  };
  // Graph sets first, because knowing them helps with the edges.
  for (const TableIds &Table : Tables)
    Resolve(Table, "graph", Table.Set->Graphs);
  for (const TableIds &Table : Tables) {
    Resolve(Table, "src", Table.Set->Source);
    Resolve(Table, "dst", Table.Set->Destination);
  }
  nameImpliedSets(Loose, Tables);
}

} // namespace gnnc::importer
