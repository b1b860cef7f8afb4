#include "runtime/data/DataFiles.h"

#include "runtime/data/formats/Rows.h"
#include "runtime/data/store/Store.h"
#include "runtime/data/tables/Folder.h"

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
  for (const fs::path &Entry : listFolder(Path)) {
    const std::optional<std::string> Table = tableOf(Entry);
    if (!Table)
      continue;
    Tables.push_back(*Table);
    Files.reads(Entry, "the table");
    if (isFolder(Entry))
      for (const fs::path &Part : listParquetParts(Entry))
        Files.reads(Part, "the table");
  }
  Files.looksIn(Path, "the data folder", [=](const fs::path &Relative) {
    const fs::path Top = *Relative.begin();
    std::optional<std::string> Table;
    if (Top == Relative)
      Table = tableOf(Path / Top);
    else if (Relative.extension() == ".parquet")
      Table = Top;
    return Table && std::ranges::any_of(Tables, [&](const std::string &Name) {
             return namesMatch(Name, *Table);
           });
  });
}

} // namespace gnnc::data
