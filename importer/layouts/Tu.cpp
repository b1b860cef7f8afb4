// TUDataset: NAME_A.txt and its companions. Ids count from 1, over all graphs.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

namespace gnnc::importer {
namespace {

/// What the paths of the files start with. PyG keeps them in raw/.
std::optional<std::string> findPrefix(const fs::path &Path) {
  for (const fs::path &Folder : {Path, Path / "raw"}) {
    if (!isFolder(Folder))
      continue;
    for (const fs::path &File : data::listFolder(Folder))
      if (const std::string Stem = stemOf(File);
          Stem.ends_with("_A") && extensionOf(File) == ".txt")
        return Folder / Stem.substr(0, Stem.size() - 1);
  }
  return std::nullopt;
}

Rows openFile(const fs::path &Path) {
  return data::openHeaderless(Path, {}, data::EmptyRows::Keep);
}

/// Adds a table's labels and attributes, where it has them.
Rows withValues(std::vector<Rows> Parts, const std::string &Prefix,
                const std::string &Labels, const std::string &Attributes) {
  if (const auto File = findFile(Prefix + "_labels.txt"))
    Parts.push_back(withNumberedHeadings(openFile(*File), Labels,
                                         Labels == "y" ? "_" : ""));
  if (const auto File = findFile(Prefix + "_attributes.txt"))
    Parts.push_back(withNumberedHeadings(openFile(*File), Attributes, "_"));
  return data::joinColumns(std::move(Parts));
}

std::vector<Rows> firstPart(const fs::path &Path,
                            std::vector<std::string> Headings) {
  const size_t Columns = Headings.size();
  std::vector<Rows> Parts;
  Parts.push_back(
      withHeadings(data::openHeaderless(requireFile(Path), {},
                                        data::EmptyRows::Skip, Columns),
                   std::move(Headings)));
  return Parts;
}

} // namespace

bool isTu(const fs::path &Path) { return findPrefix(Path).has_value(); }

void readTu(const fs::path &Path, const LayoutOptions &, Layout &Out) {
  const auto Found = findPrefix(Path);
  if (!Found)
    throw Error(Path.string() + ": a TUDataset needs a file NAME_A.txt");
  const std::string &Prefix = *Found;
  const bool Classes = findFile(Prefix + "graph_labels.txt").has_value();
  if (Classes || findFile(Prefix + "graph_attributes.txt"))
    Out.add(graphSet("graph"), [=] {
      // A graph's attributes are a target too, and never an input.
      return withIdsFromOne(
          withValues({}, Prefix + "graph", "y", Classes ? "target" : "y"));
    });
  else
    Out.add(graphSet("graph"));
  Out.add(nodeSet("node", "graph"), [=] {
    return withIdsFromOne(
        withValues(firstPart(Prefix + "graph_indicator.txt", {"graph"}),
                   Prefix + "node", "kind", "x"));
  });
  Out.add(edgeSet("edge", "node", "node"), [=] {
    return withValues(firstPart(Prefix + "A.txt", {"src", "dst"}),
                      Prefix + "edge", "kind", "x");
  });
}

} // namespace gnnc::importer
