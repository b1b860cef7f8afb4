#include "runtime/data/load/Load.h"

#include "runtime/data/Graphs.h"
#include "runtime/data/Times.h"
#include "runtime/data/Views.h"
#include "runtime/data/load/Cut.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Loader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace fs = std::filesystem;

namespace gnnc::data {

/// An integer's unit is unknown, so it cannot be compared with a date.
static void checkTimesAgree(const Dataset &Data) {
  std::string Dates, Integers;
  for (const Table &Rows : Data.Tables)
    for (const Field &Column : Rows.Fields)
      if (hasTimes(Column))
        (Column.Dated ? Dates : Integers) = Rows.Name + "." + Column.Name;
  if (!Dates.empty() && !Integers.empty())
    throw Error(fmt::format("{} holds dates but {} holds integers, so their "
                            "times cannot be compared; write both the same way",
                            Dates, Integers));
}

Dataset load(const fs::path &Path, const plan::Model &Model,
             const LoadOptions &Options, Fold Wanted) {
  Channel Alone;
  std::optional<Store> Stored =
      openOwnPart(Path, Options.Peers ? *Options.Peers : Alone);
  if (const auto File = findStore(Path); File && !Stored)
    Stored.emplace(*File);
  std::error_code Ignored;
  if (!Stored && is_regular_file(Path, Ignored))
    throw Error(Path.string() + " is not a table folder or a store; give the "
                                "folder that holds the tables, or convert the "
                                "file with `gnnc import`");
  Dataset Data = Stored ? Stored->bind(Model, Options)
                        : readTables(openFolder(Path), Model, Options);
  checkTimesAgree(Data);
  if (Wanted.Count > 0)
    splitAsFold(Data, Model, Options, Wanted);
  completeSplits(Data, Model, Options);
  addViews(Model, Data);
  return Data;
}

void listDataFiles(const fs::path &Path, const plan::Model &Model,
                   CommandFiles &Files) {
  const std::optional<fs::path> Stored = findStore(Path);
  Files.reads(Stored.value_or(Path), Stored ? "the store" : "the data");
  if (!isFolder(Path))
    return;
  if (holdsParts(Path)) {
    Files.looksIn(Path, "the folder of parts", [](const fs::path &Relative) {
      return Relative.extension() == PartExtension;
    });
    return;
  }
  if (Stored) {
    // Such a folder is a store only while it holds nothing else.
    Files.looksIn(Path, "the store's folder", [](const fs::path &Relative) {
      return !Relative.native().starts_with('.');
    });
    return;
  }
  std::vector<std::string> Tables;
  for (const plan::Table &Declared : Model.Tables)
    Tables.push_back(Declared.Name);
  const auto IsDeclared = [&](const fs::path &Entry, const std::string &Name) {
    return std::ranges::any_of(Model.Tables, [&](const plan::Table &Declared) {
      const std::string &File = Declared.Origin.File;
      return namesMatch(Declared.Name, Name) ||
             (!File.empty() && meansTable(File, {Name, nullptr, Entry}));
    });
  };
  for (const fs::path &Entry : listFolder(Path)) {
    const std::optional<std::string> Table = tableOf(Entry);
    if (!Table)
      continue;
    // A trainer's log may well be a .txt file beside the tables.
    const FileKind Kind = classifyFile(Entry).Kind;
    if (!Model.Tables.empty() && !isFolder(Entry) &&
        !IsDeclared(Entry, *Table) &&
        (Kind == FileKind::Text || Kind == FileKind::JsonLines ||
         Kind > FileKind::MatrixMarket))
      continue;
    Tables.push_back(*Table);
    Files.reads(Entry, "the table");
    if (isFolder(Entry))
      for (const fs::path &Part : listParts(Entry))
        Files.reads(Part, "the table");
  }
  Files.looksIn(Path, "the data folder", [=](const fs::path &Relative) {
    const fs::path Top = *Relative.begin();
    std::optional<std::string> Table;
    if (Top == Relative)
      Table = tableOf(Path / Top);
    else if (Relative.extension() == ".parquet" ||
             Relative.filename().native().starts_with("part-"))
      Table = tableOf(Path / Top).value_or(Top);
    return Table && std::ranges::any_of(Tables, [&](const std::string &Name) {
             return namesMatch(Name, *Table);
           });
  });
}

} // namespace gnnc::data
