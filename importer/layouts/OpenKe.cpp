// OpenKE: train2id.txt and its kin have a count, and then a head, a tail and a
// relation on each line. entity2id.txt and relation2id.txt name the numbers.

#include "importer/layouts/Lines.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <unordered_map>

namespace gnnc::importer {
namespace {

/// Reads the records of a file, and holds them to the count on its first line.
/// Some copies have no such line.
class CountedLines {
public:
  bool next(data::CsvParser &Parser) {
    bool Found = nextFilled(Parser);
    if (Found && Seen == 0 && Parser.cells().size() == 1) {
      Stated = data::parseInteger(Parser.cells()[0].text());
      Found = !Stated || nextFilled(Parser);
    }
    Seen += Found ? 1 : 0;
    if (!Found && Stated && Stated != Seen)
      throw Error(fmt::format("{}: the file ends after {} rows, but its first "
                              "line counts {}",
                              Parser.place(), Seen, *Stated));
    return Found;
  }

private:
  std::optional<int64_t> Stated;
  int64_t Seen = 0;
};

/// A file such as entity2id.txt.
struct NumberedNames {
  explicit NumberedNames(const fs::path &Path) : File(Path) {
    CountedLines Lines;
    for (data::CsvParser Parser(Path, {' ', /*Quotes=*/false});
         Lines.next(Parser);) {
      const std::vector<Cell> &Cells = Parser.cells();
      const int32_t Number = data::parseRowNumber(Cells.back().text());
      if (Cells.size() < 2 || Number < 0 ||
          !Positions.emplace(Number, Names.size()).second)
        throw Error(Parser.place() + ": a line must have a name, and then a "
                                     "number that no other name has");
      std::string &Name = Names.emplace_back(Cells.front().text());
      for (size_t I = 1; I + 1 < Cells.size(); ++I)
        Name.append(" ").append(Cells[I].text());
    }
  }

  Cell nameOf(const Cell &Number, const data::CsvParser &Parser) const {
    const auto Found = Positions.find(data::parseRowNumber(Number.text()));
    if (Found == Positions.end())
      throw Error(fmt::format("{}: {} is not a number in {}", Parser.place(),
                              quote(Number.text()), File.string()));
    return Cell::of(Names[Found->second]);
  }

  fs::path File;
  Words Names;
  std::unordered_map<int32_t, size_t> Positions;
};

using SharedNames = std::shared_ptr<const NumberedNames>;

Rows openOpenKeFacts(const fs::path &File, const SharedNames &Entities,
                     const SharedNames &Relations) {
  return openLines(
      File, {' ', /*Quotes=*/false}, {"src", "dst", "rel"},
      [Lines = CountedLines(),
       Names = std::array{Entities, Entities, Relations}](
          data::CsvParser &Parser, std::span<Cell> Out) mutable {
        if (!Lines.next(Parser))
          return false;
        if (Parser.cells().size() != Out.size())
          throw Error(Parser.place() +
                      ": a line must have a head, a tail and a relation");
        for (size_t I = 0; I < Out.size(); ++I)
          Out[I] = Names[I] ? Names[I]->nameOf(Parser.cells()[I], Parser)
                            : Parser.cells()[I];
        return true;
      });
}

} // namespace

bool isOpenKe(const fs::path &Path) {
  if (isFolder(Path))
    return findFile(Path / "train2id.txt").has_value();
  const std::string Stem = stemOf(Path);
  return Stem == "train2id" || Stem == "valid2id" || Stem == "test2id";
}

void readOpenKe(const fs::path &Path, const LayoutOptions &, Layout &Out) {
  std::vector<fs::path> Used;
  const auto ReadNames = [&](const char *Name) -> SharedNames {
    const auto File = findFile(Path / Name);
    if (!File)
      return nullptr;
    Used.push_back(*File);
    return std::make_shared<NumberedNames>(*File);
  };
  const SharedNames Entities = ReadNames("entity2id.txt"),
                    Relations = ReadNames("relation2id.txt");
  if (Entities)
    Out.add(nodeSet("entity"), [=] {
      return generateColumn(
          Entities->File, "id", std::ssize(Entities->Names), [=](int64_t Row) {
            return Cell::of(Entities->Names[static_cast<size_t>(Row)]);
          });
    });
  else
    Out.add(nodeSet("entity"));
  if (Relations)
    Out.Named.emplace("fact", "rel");
  Out.add(edgeSet("fact", "entity", "entity"),
          joinSplitFiles(Path, findSplitFiles(Path, "2id"),
                         [&](const fs::path &File) {
                           Used.push_back(File);
                           return [=] {
                             return openOpenKeFacts(File, Entities, Relations);
                           };
                         }));
  noteUnusedFiles(Path, Used);
}

} // namespace gnnc::importer
