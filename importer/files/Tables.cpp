// Table folders with every reader that the importer has, and lone tables.

#include "importer/files/Files.h"
#include "importer/files/Npz.h"
#include "runtime/support/Error.h"

#include <algorithm>

namespace gnnc::importer {
namespace {

data::ImportReaders importReaders() {
  // A table is opened several times, and unpacked once.
  const auto Unpacked =
      std::make_shared<std::map<fs::path, std::shared_ptr<const NpzFile>>>();
  return {openParquet, listSheets,
          [=](const fs::path &Path, const std::string &Column) {
            std::shared_ptr<const NpzFile> &File = (*Unpacked)[Path];
            if (!File)
              File = std::make_shared<const NpzFile>(Path);
            return openNpzTable(File, Column);
          }};
}

} // namespace

bool holdsAnyTable(const fs::path &Path) {
  return isFolder(Path) && !listDataIn(Path).empty();
}

void readTables(const fs::path &Path, const LayoutOptions &, Layout &Out) {
  Out.Format = "tables";
  Out.Source = isFolder(Path)
                   ? data::openFolder(Path, importReaders())
                   : data::openEntries(Path, {&Path, 1}, importReaders());
  noteIgnored(Path);
}

bool isLoneTable(const fs::path &Path) {
  const data::FileKind Kind = data::kindOf(Path);
  if (!isFolder(Path))
    return Kind == data::FileKind::JsonLines ||
           Kind == data::FileKind::Workbook;
  return Kind != data::FileKind::NotData &&
         std::ranges::all_of(listDataIn(Path), [](const fs::path &Entry) {
           const std::string Name = Entry.filename();
           return Name.starts_with("part-") || Name.starts_with('_') ||
                  Name.find('=') != std::string::npos;
         });
}

void readLoneTable(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out) {
  data::DataSource Source =
      data::openEntries(Path, {&Path, 1}, importReaders());
  if (Source.Tables.size() > 1) {
    Out.Format = "tables";
    Out.Source = std::move(Source);
    return;
  }
  const auto Open = Source.Tables.at(0).Open;
  data::Request Wanted{{"src", "dst"}};
  // An edge is not known by its position, whatever its ends are called.
  Wanted.Keys = {Open(Wanted)->Headings.back()};
  readEdgeTable([=] { return Open(Wanted); }, Options, Out);
}

bool isForeignFile(const fs::path &Path) {
  const std::vector<fs::path> Files = listDataIn(Path);
  if (Files.size() != 1 || isFolder(Files.front()))
    return false;

  return data::kindOf(Files.front()) == data::FileKind::Foreign;
}

void refuseForeignFile(const fs::path &Path, const LayoutOptions &, Layout &) {
  throw Error(data::explainUnread(listDataIn(Path).at(0)));
}

} // namespace gnnc::importer
