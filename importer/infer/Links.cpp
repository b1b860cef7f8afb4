#include "importer/infer/Links.h"

#include "importer/infer/Ends.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <functional>
#include <numeric>

namespace gnnc::importer {

static constexpr std::array<std::pair<const char *, std::string plan::Table::*>,
                            3>
    Roles{{{"src", &plan::Table::Source},
           {"dst", &plan::Table::Destination},
           {"graph", &plan::Table::Graphs}}};

bool Links::startTable(const plan::Table &Set, const data::RowSource &Input,
                       std::vector<bool> &Wanted) {
  Current = Set.Name;
  Rows = &RowCounts[Current];
  Sampled.clear();
  Sought.clear();
  for (Reference &Column : References) {
    const bool CouldBeTarget =
        Set.Kind != plan::TableKind::Edges &&
        (Column.Heading != "graph" || Set.Graphs.empty());
    for (const uint64_t Hash : Column.Sample.hashes())
      if (CouldBeTarget)
        Sought.emplace(Hash, &Column);
  }
  IdColumn = Sought.empty() ? std::nullopt : findColumn(Input, "id");
  if (IdColumn)
    Wanted[*IdColumn] = true;
  for (const auto &[Heading, Member] : Roles) {
    const auto Column =
        Set.*Member == Unknown ? findColumn(Input, Heading) : std::nullopt;
    if (!Column)
      continue;
    References.push_back({Current, Heading});
    Sampled.emplace_back(*Column, &References.back().Sample);
    Wanted[*Column] = true;
  }
  return !Sought.empty() || !Sampled.empty();
}

void Links::addRow(const data::RowSource &Input) {
  for (const auto &[Column, Sample] : Sampled)
    Sample->add(Input.Cells[Column]);
  if (!Sought.empty()) {
    const auto [First, Last] = Sought.equal_range(hashId(
        IdColumn ? Input.Cells[*IdColumn] : data::Cell::of(Rows), Scratch));
    for (auto Found = First; Found != Last; ++Found)
      ++Found->second->Hits[Current];
  }
  ++*Rows;
}

/// The tables that hold the most of the sample, or all if it is empty.
std::vector<std::string>
Links::bestTables(const Reference &Column,
                  std::span<const plan::Table> Sets) const {
  size_t Most = Column.Sample.hashes().empty() ? 0 : 1;
  for (const auto &Entry : Column.Hits)
    Most = std::max(Most, Entry.second);
  std::vector<std::string> Best;
  for (const plan::Table &Set : Sets) {
    const auto Found = Column.Hits.find(Set.Name);
    if (Set.Kind != plan::TableKind::Edges &&
        (Found == Column.Hits.end() ? 0 : Found->second) == Most)
      Best.push_back(Set.Name);
  }
  // An edge rarely ends at a graph.
  const auto IsGraphSet = [&](const std::string &Name) {
    return std::ranges::count(Sets, Name, &plan::Table::Graphs) > 0;
  };
  if (Column.Heading != "graph" && !std::ranges::all_of(Best, IsGraphSet))
    std::erase_if(Best, IsGraphSet);
  return Best;
}

std::string Links::chooseTable(const Reference &Column,
                               std::vector<std::string> Tables) const {
  const auto IsNamed = [&](const std::string &Table) {
    return isNamedEnd(Column.Table, Column.Heading, Table);
  };
  if (std::ranges::any_of(Tables, IsNamed))
    std::erase_if(Tables, std::not_fn(IsNamed));
  // To name every row of a table and no more is no chance, unless it is tiny.
  const auto IsCovered = [&](const std::string &Table) {
    constexpr int64_t LeastRows = 8;
    return RowCounts.at(Table) >= LeastRows &&
           Column.Sample.numbers(RowCounts.at(Table));
  };
  if (std::ranges::any_of(Tables, IsCovered))
    std::erase_if(Tables, std::not_fn(IsCovered));
  // With no rows, any ends will do: a store lets a model choose others.
  if (Tables.size() == 1 || Column.Sample.hashes().empty())
    return Tables.front();
  throw Error(fmt::format(
      "the ids in column '{}' of '{}' fit each of the tables {}; say which "
      "with {}",
      Column.Heading, Column.Table, data::listNames(Tables),
      Column.Heading == "graph"
          ? "--model, or leave the others out with --skip"
          : fmt::format("--ends {}=SOURCE:DESTINATION", Column.Table)));
}

static bool overlap(const IdSample &First, const IdSample &Second) {
  return std::ranges::any_of(First.hashes(), [&](uint64_t Hash) {
    return Second.hashes().contains(Hash);
  });
}

/// Ends whose ids are in no table are one set if they share ids, or if they are
/// the numbered ends of one edge table.
void Links::nameImpliedSets(std::span<const plan::Table> Sets) {
  std::vector<Reference *> Loose;
  for (Reference &Column : References)
    if (Column.Target == Unknown)
      Loose.push_back(&Column);
  std::vector<size_t> Group(Loose.size());
  std::iota(Group.begin(), Group.end(), 0);
  for (size_t I = 0; I < Loose.size(); ++I) {
    for (size_t J = 0; J < I; ++J) {
      const Reference &A = *Loose[I], &B = *Loose[J];
      const bool Numbered =
          A.Table == B.Table && A.Sample.isNumeric() && B.Sample.isNumeric();
      if (Numbered || overlap(A.Sample, B.Sample))
        std::ranges::replace(Group, size_t{std::max(Group[I], Group[J])},
                             size_t{std::min(Group[I], Group[J])});
    }
  }
  const bool Single = std::ranges::count(Group, 0) == std::ssize(Group) &&
                      std::ranges::count(Sets, "node", &plan::Table::Name) == 0;
  for (size_t I = 0; I < Loose.size(); ++I) {
    const Reference &First = *Loose[Group[I]];
    Loose[I]->Target = Single ? "node" : First.Table + "_" + First.Heading;
    note(fmt::format("no table has the ids in column '{}' of '{}', so they are "
                     "taken as the node set '{}'; --ends says otherwise",
                     Loose[I]->Heading, Loose[I]->Table, Loose[I]->Target));
  }
}

void Links::resolve(std::span<plan::Table> Sets) {
  const auto Apply = [&](const Reference &Column) {
    for (const auto &[Heading, Member] : Roles)
      if (Column.Heading == Heading)
        (*std::ranges::find(Sets, Column.Table, &plan::Table::Name)).*Member =
            Column.Target;
  };
  // Graph sets first, because knowing them helps with the edges.
  for (const bool Graphs : {true, false}) {
    for (Reference &Column : References) {
      if ((Column.Heading == "graph") != Graphs)
        continue;
      std::vector<std::string> Best = bestTables(Column, Sets);
      if (Graphs)
        std::erase(Best, Column.Table);
      if (!Best.empty())
        Column.Target = chooseTable(Column, std::move(Best));
      else
        Column.Target = Graphs ? "graph" : Unknown;
      Apply(Column);
    }
  }
  nameImpliedSets(Sets);
  std::ranges::for_each(References, Apply);
}

} // namespace gnnc::importer
