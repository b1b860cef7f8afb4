// Matrix Market files as graphs: the entry (i, j) is an edge from i to j.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/MatrixMarket.h"
#include "runtime/data/tables/Folder.h"

namespace gnnc::importer {
namespace {

class EntryRows final : public RowSource {
public:
  explicit EntryRows(const fs::path &Path) : Reader(Path) {
    Origin = Path;
    Headings = {"src", "dst", "weight"};
    Cells = {Cell::of(&Row), Cell::of(&Column), Cell::of(&Weight)};
    Headings.resize(Reader.isPattern() ? 2 : 3);
    Cells.resize(Headings.size());
  }

  bool next() override {
    while (const auto Entry = Reader.next()) {
      Row = Entry->Row + 1;
      Column = Entry->Column + 1;
      Weight = Entry->Value;
      if (!Reader.isDense() || Weight != 0)
        return true;
    }
    return false;
  }

  std::string place(size_t) const override { return Reader.place(); }

private:
  data::MatrixReader Reader;
  int64_t Row = 0, Column = 0;
  double Weight = 0;
};

std::vector<fs::path> findMatrices(const fs::path &Path) {
  std::vector<fs::path> Files =
      isFolder(Path) ? data::listFolder(Path) : std::vector{Path};
  std::erase_if(
      Files, [](const fs::path &File) { return extensionOf(File) != ".mtx"; });
  return Files;
}

void addMatrix(const fs::path &Path, const std::string &Prefix,
               const std::string &EdgeName, Layout &Out) {
  const data::MatrixReader Reader(Path);
  Reader.checkCount(std::max(Reader.rows(), Reader.columns()), "nodes");
  const auto AddNodes = [&](const std::string &Name, int64_t Count) {
    Out.add(nodeSet(Prefix + Name),
            [=] { return generateIds(Path, Count, 1); });
    return Prefix + Name;
  };
  const bool Square = Reader.rows() == Reader.columns();
  const std::string From = AddNodes(Square ? "node" : "row", Reader.rows());
  const std::string To = Square ? From : AddNodes("column", Reader.columns());
  Out.add(edgeSet(EdgeName, From, To),
          [=]() -> Rows { return std::make_unique<EntryRows>(Path); });
}

} // namespace

bool isMatrices(const fs::path &Path) { return !findMatrices(Path).empty(); }

void readMatrices(const fs::path &Path, const LayoutOptions &, Layout &Out) {
  const std::vector<fs::path> Files =
      isFolder(Path) ? findMatrices(Path) : std::vector{Path};
  for (const fs::path &File : Files) {
    if (Files.size() == 1)
      addMatrix(File, "", "edge", Out);
    else
      addMatrix(File, stemOf(File) + "_", stemOf(File), Out);
  }
}

} // namespace gnnc::importer
