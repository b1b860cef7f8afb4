#include "runtime/data/DataFiles.h"

#include "runtime/data/formats/FileKinds.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/data/store/Store.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Origins.h"

#include <algorithm>

namespace fs = std::filesystem;

namespace gnnc::data {

void listDataFiles(const fs::path &Path, const plan::Model &Model,
                   CommandFiles &Files) {
  const std::optional<fs::path> Stored = findStore(Path);
  Files.reads(Stored.value_or(Path), Stored ? "the store" : "the data");
  if (!isFolder(Path))
    return;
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
             (!File.empty() && namesTable(File, {Name, nullptr, Entry}));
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
