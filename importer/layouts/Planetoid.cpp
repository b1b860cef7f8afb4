// The text form of Cora, CiteSeer and WebKB: NAME.content has an id, features
// and a class on each line, and NAME.cites a cited id and then the citing one.

#include "importer/layouts/EdgeRows.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

std::vector<fs::path> findContentFiles(const fs::path &Path) {
  std::vector<fs::path> Files =
      isFolder(Path) ? data::listFolder(Path) : std::vector{Path};
  std::erase_if(Files, [](const fs::path &File) {
    return extensionOf(File) != ".content";
  });
  return Files;
}

std::optional<fs::path> findCites(const fs::path &Content) {
  return findFile(Content.parent_path() / (stemOf(Content) + ".cites"));
}

Rows openBlankSeparated(const fs::path &File, size_t Columns) {
  // With tabs, the name of a class may have spaces.
  const std::vector<Words> Top = readTop(File, {'\t', /*Quotes=*/false}, 1, 1);
  const char Separator = !Top.empty() && Top[0].size() > 1 ? '\t' : ' ';
  return data::openHeaderless(File, {Separator, /*Quotes=*/false},
                              data::EmptyRows::Skip, Columns);
}

Rows openContent(const fs::path &File) {
  Rows Table = openBlankSeparated(File, 2);
  Words Headings{"id"};
  for (size_t I = 2; I < Table->Headings.size(); ++I)
    Headings.push_back(fmt::format("x_{}", I - 2));
  Headings.emplace_back("y");
  return withHeadings(std::move(Table), std::move(Headings));
}

} // namespace

bool isPlanetoid(const fs::path &Path) {
  // Beside other tables and with no citations, it is one more table.
  return std::ranges::any_of(findContentFiles(Path), [&](const fs::path &File) {
    return soleFile(Path) || findCites(File);
  });
}

void readPlanetoid(const fs::path &Path, const LayoutOptions &Options,
                   Layout &Out) {
  const std::vector<fs::path> Files = findContentFiles(Path);
  if (Files.size() != 1)
    throw Error(fmt::format("{}: there are {} files NAME.content; name one",
                            Path.string(), Files.size()));
  const fs::path &Content = Files.front();
  const auto Cites = findCites(Content);
  if (!Cites)
    throw Error(fmt::format(
        "{}: this is a node table with no header; put its edges beside it in "
        "{}.cites, or put it in a table folder and name its columns with "
        "`columns = [...]` in a `data` block",
        Content.string(), stemOf(Content)));
  noteUnusedFiles(Path, std::array{Content, *Cites});
  Out.add(nodeSet("node"), [=] { return openContent(Content); });
  const auto Open = [=] {
    return withHeadings(openBlankSeparated(*Cites, 2), {"dst", "src"});
  };
  Out.add(edgeSet("edge", "node", "node"),
          withDirections(Open, /*Undirected=*/false, Options));
}

} // namespace gnnc::importer
