#include "runtime/data/tables/Unused.h"

#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {

/// In their plain form, with those of the set's foreign keys.
static std::set<std::string> namedColumns(const plan::Model &Model,
                                          const plan::Table &Set) {
  std::set<std::string> Named;
  const auto Add = [&](const std::vector<std::string> &Headings) {
    for (const std::string &Heading : Headings)
      Named.insert(plainName(Heading));
  };
  for (const plan::Table &Each : Model.Tables) {
    if (&Each != &Set &&
        (Each.Origin.ForeignKey.empty() || Each.Source != Set.Name))
      continue;
    std::vector<std::string> Own = requestFor(Each, {}).Columns;
    for (const plan::Field &Field : Each.Fields)
      Own.push_back(Field.Name);
    std::erase_if(Own, [&](const std::string &Name) {
      return Each.Origin.Columns.contains(Name);
    });
    Add(Own);
    Add(Each.Origin.ForeignKey);
    Add(Each.Origin.Skipped);
    for (const auto &Entry : Each.Origin.Columns)
      Add(Entry.second);
  }
  return Named;
}

/// Those of files such as `paper.x.npy`, which need not be opened.
static std::vector<std::string> columnFilesOf(const DataSource &Files,
                                              const TableSource &Table) {
  std::vector<std::string> Headings;
  if (Table.File.empty() || !isFolder(Files.Origin))
    return Headings;
  for (const std::filesystem::path &Entry : listFolder(Files.Origin)) {
    const std::string Name = Entry.filename();
    const size_t Start = Table.Name.size() + 1,
                 End = std::min(Name.rfind(".npy"), Name.rfind(".mtx"));
    if (Name.starts_with(Table.Name + ".") && End != std::string::npos &&
        End > Start)
      Headings.push_back(Name.substr(Start, End - Start));
  }
  return Headings;
}

std::vector<std::string> findUnusedColumns(const DataSource &Files,
                                           const plan::Model &Model,
                                           const plan::Table &Set) {
  const TableSource *Table = findOrigin(Files, Model, Set);
  if (Table == nullptr || !Set.Origin.ForeignKey.empty())
    return {};
  Request Wanted = requestFor({.Kind = Set.Kind}, {});
  Wanted.Header = Set.Origin.Header;
  const std::set<std::string> Named = namedColumns(Model, Set);
  const std::vector<std::string> InFiles = columnFilesOf(Files, *Table);
  std::ranges::copy_if(Named, std::back_inserter(Wanted.Columns),
                       [&](const std::string &Name) {
                         return std::ranges::count(InFiles, Name) == 0;
                       });
  std::vector<std::string> Headings = Table->Open(Wanted)->Headings;
  for (const std::string &Heading : InFiles)
    if (std::ranges::count(Headings, Heading) == 0)
      Headings.push_back(Heading);
  std::erase_if(Headings, [&](const std::string &Heading) {
    const std::string Plain = plainName(Heading);
    const auto Numbered = splitNumbered(Plain);
    return isIndexHeading(Heading) || Named.contains(Plain) ||
           (Numbered && Named.contains(std::string(Numbered->first)));
  });
  return Headings;
}

void noteUnused(const DataSource &Files, const plan::Model &Model) {
  std::set<const TableSource *> Read;
  for (const plan::Table &Set : Model.Tables) {
    Read.insert(findOrigin(Files, Model, Set));
    if (const auto Unused = findUnusedColumns(Files, Model, Set);
        !Unused.empty())
      noteOnce(
          fmt::format("{}: the model leaves out these columns of '{}': "
                      "{}; `skip = [...]` in the set says that it means to",
                      Files.Origin, Set.Name, listNames(Unused)));
  }
  std::vector<std::string> Unused;
  for (const TableSource &Table : Files.Tables)
    if (!Read.contains(&Table) && !isSkipped(Model, Table))
      Unused.push_back(Table.Name);
  if (!Unused.empty())
    noteOnce(fmt::format("{}: the model leaves out these tables: {}; `skip = "
                         "[...]` in its `data` block says that it means to",
                         Files.Origin, listNames(Unused)));
}

} // namespace gnnc::data
