#include "runtime/data/tables/Source.h"

#include "runtime/data/formats/FileKinds.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <fnmatch.h>

namespace gnnc::data {

const TableSource *DataSource::find(std::string_view Name) const {
  const TableSource *Found = plan::findNamed(Tables, Name);
  if (Found != nullptr)
    return Found;
  for (const TableSource &Table : Tables) {
    if (!namesMatch(Table.Name, Name))
      continue;
    if (Found != nullptr)
      throw Error(fmt::format("{}: the tables {} and {} could both be {}",
                              Origin, quote(Found->Name), quote(Table.Name),
                              quote(Name)));
    Found = &Table;
  }
  return Found;
}

static bool matchesGlob(const std::string &Glob, const std::string &Name) {
  return Name == Glob || fnmatch(Glob.c_str(), Name.c_str(), 0) == 0;
}

static bool matchesTable(const std::string &Glob, const TableSource &Table) {
  const std::string File = Table.File.filename();
  return matchesGlob(Glob, Table.Name) || matchesGlob(Glob, File) ||
         matchesGlob(Glob + ".gz", File);
}

bool meansTable(const std::string &Glob, const TableSource &Table) {
  const FileName Name = classifyFile(Glob);
  // With no extension, "*.log" would mean every table.
  const bool HasStem = Name.Kind < FileKind::Unknown &&
                       Name.Stem.find_first_not_of('*') != std::string::npos;
  if (matchesTable(Glob, Table) || namesMatch(Glob, Table.Name))
    return true;
  // An import has already given the table a name that a model can spell.
  return HasStem && (namesMatch(Name.Stem, Table.Name) ||
                     matchesGlob(Name.Stem, Table.Name) ||
                     (Name.Stem.find_first_of("*?[") != std::string::npos &&
                      matchesGlob(Name.Stem + ".*", Table.File.filename())));
}

const plan::Table &ownerOf(const plan::Model &Model, const plan::Table &Set) {
  return *plan::findNamed(
      Model.Tables, Set.Origin.ForeignKey.empty() ? Set.Name : Set.Source);
}

bool isSkipped(const plan::Model &Model, const TableSource &Table) {
  return std::ranges::any_of(Model.SkippedFiles, [&](const std::string &Glob) {
    return meansTable(Glob, Table);
  });
}

const TableSource *findOrigin(const DataSource &Files, const plan::Model &Model,
                              const plan::Table &Set) {
  const plan::Table &Owner = ownerOf(Model, Set);
  const std::string &Name = Owner.Origin.File;
  if (Name.empty()) {
    // A glob in `skip` is for the tables that no set is named after.
    const TableSource *Own = Files.find(Owner.Name);
    const auto IsOwn = [&](const std::string &Skipped) {
      return Skipped == Own->Name || Skipped == Own->File.filename();
    };
    return Own == nullptr || std::ranges::any_of(Model.SkippedFiles, IsOwn)
               ? nullptr
               : Own;
  }
  std::vector<std::string> All, Matching;
  for (const TableSource &Table : Files.Tables) {
    if (Table.Name == Name || Table.File.filename() == Name)
      Matching.push_back(Table.Name);
    if (Table.Name == Name)
      return &Table;
    All.push_back(Table.Name);
  }
  for (const auto Matches : {matchesTable, meansTable})
    if (Matching.empty())
      for (const TableSource &Table : Files.Tables)
        if (Matches(Name, Table))
          Matching.push_back(Table.Name);
  if (Matching.size() != 1)
    throw Error(fmt::format("{}: the model reads '{}' from {}, but {} {}",
                            Files.Origin, Owner.Name, quote(Name),
                            Matching.empty() ? "the tables are"
                                             : "that could be any of",
                            listNames(Matching.empty() ? All : Matching)));
  return Files.find(Matching.front());
}

std::string describeHere(const RowSource &Table, const CellFault &Fault) {
  std::string Scratch;
  const std::string_view Text =
      cellText(Table.Cells[Fault.Column], Scratch).value_or("");
  return fmt::format("{}: column {}: {} {}", Table.place(Fault.Column),
                     quote(Table.fileHeading(Fault.Column)),
                     Text.empty() ? "the cell" : quote(Text), Fault.Message);
}

void skipTo(RowSource &Table, int64_t Row) {
  for (; Row >= 0; --Row)
    if (!Table.next())
      throw Error(Table.Origin + ": it changed while it was being read");
}

} // namespace gnnc::data
