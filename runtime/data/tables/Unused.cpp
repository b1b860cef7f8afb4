#include "runtime/data/tables/Unused.h"

#include "runtime/data/tables/Folder.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {

/// The headings and stems that the sets in `Table` read or skip.
static std::set<std::string> namedColumns(const DataSource &Files,
                                          const plan::Model &Model,
                                          const TableSource &Table) {
  std::set<std::string> Named;
  const auto Add = [&](const std::vector<std::string> &Headings) {
    Named.insert(Headings.begin(), Headings.end());
  };
  for (const plan::Table &Each : Model.Tables) {
    if (findOrigin(Files, Model, Each) != &Table)
      continue;
    std::vector<std::string> Own;
    if (Each.Origin.ForeignKey.empty())
      Own = requestFor(Each, {}).Columns;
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

/// Those of `Headings` that no name finds, by the rules of `findColumns`.
static std::vector<std::string>
withoutNamed(std::vector<std::string> Headings,
             const std::set<std::string> &Named) {
  const std::set<std::string> Exact(Headings.begin(), Headings.end());
  std::set<std::string> Plain, Loose, Stems;
  for (const std::string &Heading : Headings)
    Plain.insert(plainName(Heading));
  for (const std::string &Name : Named)
    if (!Exact.contains(Name))
      (Plain.contains(plainName(Name)) ? Loose : Stems).insert(plainName(Name));
  for (const char *Role : {"id", "src", "dst", "graph", "split"})
    Stems.erase(Role);
  std::erase_if(Headings, [&](const std::string &Heading) {
    const std::string Own = plainName(Heading);
    return isIndexHeading(Heading) || Named.contains(Heading) ||
           Loose.contains(Own) || hasStem(Own, Stems);
  });
  return Headings;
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
  Request Wanted = inFileTerms(requestFor({.Kind = Set.Kind}, {}), Set.Origin);
  const std::set<std::string> Named = namedColumns(Files, Model, *Table);
  const std::vector<std::string> InFiles = columnFilesOf(Files, *Table);
  std::ranges::copy_if(Named, std::back_inserter(Wanted.Columns),
                       [&](const std::string &Name) {
                         return std::ranges::count(InFiles, Name) == 0;
                       });
  const plan::Table Bare{.Origin = {.Header = Set.Origin.Header}};
  std::vector<std::string> Headings =
      followOrigin(*Table, Bare).Open(Wanted)->Headings;
  for (const std::string &Heading : InFiles)
    if (std::ranges::count(Headings, Heading) == 0)
      Headings.push_back(Heading);
  return withoutNamed(std::move(Headings), Named);
}

void noteUnused(const DataSource &Files, const plan::Model &Model) {
  std::set<const TableSource *> Read;
  for (const plan::Table &Set : Model.Tables) {
    if (!Set.Origin.ForeignKey.empty() ||
        !Read.insert(findOrigin(Files, Model, Set)).second)
      continue;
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
