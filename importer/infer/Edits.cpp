#include "importer/infer/Edits.h"

#include "importer/layouts/Adapters.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Keys.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <utility>

namespace gnnc::importer {
namespace {

using Pair = std::pair<std::string, std::string>;

/// Splits at the last `Mark`, or throws a UsageError that shows `Form`.
Pair splitAt(const std::string &Text, char Mark, std::string_view Form) {
  const size_t At = Text.rfind(Mark);
  if (At == std::string::npos || At == 0 || At + 1 == Text.size())
    throw UsageError(
        fmt::format("{} does not have the form {}", quote(Text), Form));
  return {Text.substr(0, At), Text.substr(At + 1)};
}

data::TableSource *findTable(Layout &Data, const std::string &Name) {
  return const_cast<data::TableSource *>(Data.Source.find(Name));
}

data::TableSource &requireTable(Layout &Data, const std::string &Name) {
  if (data::TableSource *Found = findTable(Data, Name))
    return *Found;
  std::vector<std::string> Names;
  for (const data::TableSource &Table : Data.Source.Tables)
    Names.push_back(Table.Name);
  throw Error(fmt::format("{}: there is no table {}; the tables are {}",
                          Data.Source.Origin, quote(Name),
                          data::listNames(Names)));
}

/// A set's name as the layout has it, if it has it.
std::string setName(Layout &Data, const std::string &Name) {
  const data::TableSource *Table = findTable(Data, Name);
  if (Table == nullptr &&
      std::ranges::count(Data.Sets, Name, &plan::Table::Name) == 0)
    noteOnce("there is no table " + quote(Name) +
             ", so it becomes a node set of the ids that its edges name");
  return Table != nullptr ? Table->Name : identifierFor(Name);
}

/// The column `Name`, or else its numbered columns.
std::vector<size_t> columnsCalled(const RowSource &Table,
                                  const std::string &Name) {
  if (const auto Column = findColumn(Table, Name))
    return {*Column};
  return findNumberedColumns(Table, Name);
}

void requireColumn(const data::TableSource &Table, const std::string &Name) {
  data::Request Wanted = requestEverything();
  Wanted.Columns.push_back(Name);
  if (const Rows Opened = Table.Open(Wanted);
      columnsCalled(*Opened, Name).empty())
    throw Error(fmt::format("{}: there is no column {}; the columns are {}",
                            Opened->Origin, quote(Name),
                            data::listNames(Opened->Headings)));
}

/// Renames all at once, so that two columns can swap names.
void renameColumns(data::TableSource &Table, const std::vector<Pair> &Renames) {
  Table.Open = [Open = Table.Open, Renames](const data::Request &Wanted) {
    data::Request Inner = Wanted;
    for (const auto &[Old, New] : Renames) {
      Inner.Columns.push_back(Old);
      if (std::ranges::count(Wanted.Keys, New) > 0)
        Inner.Keys.push_back(Old);
    }
    Rows Opened = Open(Inner);
    std::vector<std::string> Headings = Opened->Headings;
    for (const auto &[Old, New] : Renames) {
      const std::vector<size_t> Columns = columnsCalled(*Opened, Old);
      const bool Whole = findColumn(*Opened, Old).has_value();
      for (size_t I = 0; I < Columns.size(); ++I)
        Headings[Columns[I]] = Whole ? New : fmt::format("{}_{}", New, I);
    }
    Opened->Headings = std::move(Headings);
    return Opened;
  };
}

void applyRenames(Layout &Data, const std::vector<std::string> &Renames) {
  std::map<data::TableSource *, std::vector<Pair>> ByTable;
  for (const std::string &Text : Renames) {
    const auto [Old, New] = splitAt(Text, '=', "[TABLE.]OLD=NEW");
    const size_t Dot = Old.find('.');
    if (auto *Table = Dot == std::string::npos
                          ? nullptr
                          : findTable(Data, Old.substr(0, Dot))) {
      requireColumn(*Table, Old.substr(Dot + 1));
      ByTable[Table].emplace_back(Old.substr(Dot + 1), New);
      continue;
    }
    data::Request Wanted = requestEverything();
    Wanted.Columns.push_back(Old);
    size_t Found = 0;
    for (data::TableSource &Table : Data.Source.Tables) {
      if (columnsCalled(*Table.Open(Wanted), Old).empty())
        continue;
      ByTable[&Table].emplace_back(Old, New);
      ++Found;
    }
    if (Found == 0)
      throw Error(fmt::format("{}: no table has a column {} to rename",
                              Data.Source.Origin, quote(Old)));
  }
  for (const auto &[Table, Pairs] : ByTable)
    renameColumns(*Table, Pairs);
}

void skip(Layout &Data, const std::string &Text) {
  if (const size_t Dot = Text.find('.');
      Dot != std::string::npos && findTable(Data, Text) == nullptr) {
    data::TableSource &Table = requireTable(Data, Text.substr(0, Dot));
    requireColumn(Table, Text.substr(Dot + 1));
    renameColumns(Table,
                  {{Text.substr(Dot + 1), std::string(data::SkippedHeading)}});
    return;
  }
  const std::string Name = requireTable(Data, Text).Name;
  std::erase_if(Data.Source.Tables,
                [&](const auto &T) { return T.Name == Name; });
  std::erase_if(Data.Sets, [&](const auto &Set) { return Set.Name == Name; });
}

/// An edge from each row to the id in `Column`, unless that is empty.
Rows openForeignKey(const data::TableSource &Owner, const std::string &Column) {
  Rows Table = Owner.Open({{"id", Column, "split"}, {"id", "graph"}});
  const auto Id = findColumn(*Table, "id");
  const size_t Key = columnsCalled(*Table, Column).at(0);
  std::vector<bool> Wanted(Table->Headings.size());
  Wanted[Key] = Wanted[Id.value_or(Key)] = true;
  Table->select(Wanted);
  return mapRows(std::move(Table), {"src", "dst"},
                 [=, Row = int64_t{-1}, Scratch = std::string()](
                     const RowSource &In, std::span<Cell> Out) mutable {
                   ++Row;
                   Out[0] = Id ? In.Cells[*Id] : Cell::of(&Row);
                   Out[1] = In.Cells[Key];
                   return cellText(Out[1], Scratch) != "";
                 });
}

void addForeignKey(Layout &Data, const std::string &Text) {
  constexpr std::string_view Form = "[EDGES:]TABLE.COLUMN=TARGET";
  auto [Left, Target] = splitAt(Text, '=', Form);
  const size_t Colon = Left.find(':'), Dot = Left.find('.');
  if (Dot == std::string::npos)
    throw UsageError(
        fmt::format("{} does not have the form {}", quote(Text), Form));
  const size_t Start = Colon < Dot ? Colon + 1 : 0;
  const data::TableSource Owner =
      requireTable(Data, Left.substr(Start, Dot - Start));
  const std::string Column = Left.substr(Dot + 1);
  requireColumn(Owner, Column);
  Data.Hidden.emplace(Owner.Name, data::plainName(Column));
  const std::string Name = Start > 0
                               ? Left.substr(0, Colon)
                               : Owner.Name + "_" + data::plainName(Column);
  Data.add(edgeSet(identifierFor(Name), Owner.Name, setName(Data, Target)),
           [=] { return openForeignKey(Owner, Column); });
}

void setEnds(Layout &Data, const std::string &Text) {
  constexpr std::string_view Form = "EDGES=SOURCE:DESTINATION";
  const auto [Edges, Ends] = splitAt(Text, '=', Form);
  const auto [Source, Destination] = splitAt(Ends, ':', Form);
  const std::string Name = requireTable(Data, Edges).Name;
  std::erase_if(Data.Sets, [&](const auto &Set) { return Set.Name == Name; });
  Data.add(edgeSet(Name, setName(Data, Source), setName(Data, Destination)));
  // The set that was assumed has no table, and so no other rows.
  if (std::exchange(Data.AssumesOneSet, false))
    std::erase_if(Data.Sets, [](const plan::Table &Set) {
      return Set.Kind == plan::TableKind::Nodes;
    });
}

void markNames(Layout &Data, const std::string &Text) {
  const size_t Dot = Text.find('.');
  if (Dot == std::string::npos)
    throw UsageError(quote(Text) + " does not have the form TABLE.COLUMN");
  const data::TableSource &Table = requireTable(Data, Text.substr(0, Dot));
  requireColumn(Table, Text.substr(Dot + 1));
  Data.Named.emplace(Table.Name, data::plainName(Text.substr(Dot + 1)));
}

void checkDistinct(const Layout &Data) {
  std::set<std::string> Names;
  for (const data::TableSource &Table : Data.Source.Tables)
    if (!Names.insert(Table.Name).second)
      throw Error(
          fmt::format("{}: two tables would both be called {}; give one "
                      "another name with --rename-table",
                      Data.Source.Origin, quote(Table.Name)));
}

} // namespace

void renameSet(Layout &Data, const std::string &Old, const std::string &New) {
  const auto Rename = [From = Old, To = New](std::string &Name) {
    Name = Name == From ? To : Name;
  };
  for (data::TableSource &Table : Data.Source.Tables)
    Rename(Table.Name);
  for (plan::Table &Set : Data.Sets)
    for (std::string *Name :
         {&Set.Name, &Set.Graphs, &Set.Source, &Set.Destination})
      if (!Name->empty())
        Rename(*Name);
}

void applyEdits(Layout &Data, const Edits &Changes) {
  for (const std::string &Text : Changes.TableRenames) {
    const auto [Old, New] = splitAt(Text, '=', "OLD=NEW");
    const bool IsSet =
        std::ranges::count(Data.Sets, Old, &plan::Table::Name) > 0;
    renameSet(Data, IsSet ? Old : requireTable(Data, Old).Name, New);
  }
  for (const data::TableSource &Table : Data.Source.Tables)
    renameSet(Data, Table.Name, identifierFor(Table.Name));
  applyRenames(Data, Changes.Renames);
  for (const std::string &Text : Changes.Skips)
    skip(Data, Text);
  for (const std::string &Text : Changes.ForeignKeys)
    addForeignKey(Data, Text);
  for (const std::string &Text : Changes.Ends)
    setEnds(Data, Text);
  for (const std::string &Text : Changes.Names)
    markNames(Data, Text);
  checkDistinct(Data);
  if (Data.Format == "edge-list" || Data.Format == "triples")
    for (const data::TableSource &Table : Data.Source.Tables)
      requireEnds(*Table.Open(requestEverything()));
}

void requireEnds(const RowSource &Table) {
  std::string Cure;
  for (const std::string End : {"src", "dst"})
    if (!findColumn(Table, End))
      Cure += " --rename OLD=" + End;
  if (!Cure.empty())
    throw Error(fmt::format("{}: edges need the columns 'src' and 'dst', but "
                            "the columns are {}; use{}",
                            Table.Origin, data::listNames(Table.Headings),
                            Cure));
}

data::Request requestEverything() {
  return {{"id", "src", "dst", "graph", "split", "x", "y", "label"},
          {"id", "src", "dst", "graph"},
          /*Everything=*/true};
}

} // namespace gnnc::importer
