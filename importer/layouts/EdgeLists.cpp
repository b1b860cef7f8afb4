// Files with an edge on each line: plain edge lists, and triples.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/CsvLayout.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <ranges>

namespace gnnc::importer {
namespace {

using Words = std::vector<std::string>;

const Words &wordsFor(std::string_view Role) {
  static const std::map<std::string_view, Words> All{
      {"src",
       {"src", "source", "from", "src_id", "source_id", "from_id", "node1",
        "node_1", "id1", "id_1", "head", "subject"}},
      {"dst",
       {"dst", "target", "to", "destination", "dest", "dst_id", "target_id",
        "to_id", "node2", "node_2", "id2", "id_2", "tail", "object"}},
      {"rel", {"rel", "relation", "predicate"}}};
  return All.at(Role);
}

std::optional<size_t> findWord(const Words &Headings, std::string_view Word) {
  for (size_t I = 0; I < Headings.size(); ++I)
    if (data::plainName(Headings[I]) == Word)
      return I;
  return std::nullopt;
}

/// The first of `Headings` that is the likeliest word for `Role`.
std::optional<size_t> findRole(const Words &Headings, std::string_view Role) {
  for (const std::string &Word : wordsFor(Role))
    if (const auto Column = findWord(Headings, Word))
      return Column;
  return std::nullopt;
}

Words endWords() {
  Words All = wordsFor("src");
  All.insert(All.end(), wordsFor("dst").begin(), wordsFor("dst").end());
  return All;
}

/// The first few rows that have anything in them, from `FirstLine` on.
std::vector<Words> readTop(const fs::path &Path, const data::CsvSyntax &Syntax,
                           int64_t FirstLine = 1) {
  constexpr size_t Count = 10;
  std::vector<Words> Top;
  for (data::CsvParser Parser(Path, Syntax);
       Top.size() < Count && Parser.next();) {
    if (Parser.isEmpty() || Parser.line() < FirstLine)
      continue;
    Words &Row = Top.emplace_back();
    for (const Cell &Value : Parser.cells())
      Row.emplace_back(Value.text());
  }
  return Top;
}

/// Whether there is a header that names both ends, and that is not a comment.
bool namesItsEnds(const fs::path &Path) {
  const data::CsvLayout Found = data::detectLayout(Path, endWords());
  const data::CsvSyntax Syntax{Found.Syntax.Separator, /*Quotes=*/false};
  const std::vector<Words> Top = readTop(Path, Syntax, Found.HeaderLine);
  return !Top.empty() && !Top[0][0].starts_with('#') &&
         !Top[0][0].starts_with('%') && findRole(Top[0], "src") &&
         findRole(Top[0], "dst");
}

/// Two words that go together win over a lone one, such as a label's `target`.
Rows nameEnds(Rows Table) {
  static const std::vector<std::pair<std::string_view, std::string_view>> Pairs{
      {"src", "dst"},
      {"src_id", "dst_id"},
      {"source_id", "target_id"},
      {"from_id", "to_id"},
      {"from", "to"},
      {"head", "tail"},
      {"subject", "object"},
      {"node1", "node2"},
      {"node_1", "node_2"},
      {"id1", "id2"},
      {"id_1", "id_2"},
      {"src", "dest"},
      {"source", "destination"},
      {"source", "dest"},
      {"source", "target"}};
  Words &Headings = Table->Headings;
  std::optional<size_t> From = findRole(Headings, "src"),
                        To = findRole(Headings, "dst");
  for (const auto &[First, Second] : Pairs | std::views::reverse)
    if (findWord(Headings, First) && findWord(Headings, Second))
      std::tie(From, To) =
          std::pair(findWord(Headings, First), findWord(Headings, Second));
  const auto NamesAnEnd = [&](const std::string &Word) {
    return findWord(Headings, Word).has_value();
  };
  if (From && To && std::ranges::count_if(endWords(), NamesAnEnd) > 2)
    noteOnce(fmt::format("{}: took the edges to go from {} to {}; to choose "
                         "other columns, call them 'src' and 'dst'",
                         Table->Origin, quote(Headings[*From]),
                         quote(Headings[*To])));
  for (const auto &[Column, Role] : {std::pair(From, "src"),
                                     {To, "dst"},
                                     {findRole(Headings, "rel"), "rel"}})
    if (Column)
      Headings[*Column] = Role;
  return Table;
}

bool isNumber(const std::string &Text) {
  return data::parseNumber(Text).has_value();
}

/// A separator that comes only after two plain ends is part of a later cell, as
/// in `1 2 0,5` or NetworkX's `a b {'x': 1, 'y': 2}`.
bool startsWithTwoEnds(const Words &Row) {
  return Row.size() > 2 &&
         ((data::parseInteger(Row[0]) && data::parseInteger(Row[1])) ||
          Row[2].starts_with('{'));
}

/// Tabs win, so that names may hold commas and spaces. Then a quote is no more
/// than a letter.
data::CsvSyntax detectSyntax(const fs::path &Path, bool Triples) {
  const std::string Comments = Triples ? "" : "#%";
  const std::vector<Words> Spaced = readTop(Path, {' ', false, Comments});
  const bool BySpaces = std::ranges::all_of(Spaced, startsWithTwoEnds);
  for (const char Separator : std::string_view(BySpaces ? "\t" : "\t;,|")) {
    const std::vector<Words> Top = readTop(Path, {Separator, false, Comments});
    const auto Splits = [&](const Words &Row) {
      return Row.size() > (Triples ? 2 : 1);
    };
    if (!Top.empty() && Splits(Top.front()) && Splits(Top.back()))
      return {Separator, Separator != '\t', Comments};
  }
  return {' ', true, Comments};
}

/// What the third column of an edge list seems to hold.
std::string thirdHeading(const std::vector<Words> &Top) {
  if (Top.empty() || Top.back().size() < 3 || isNumber(Top.back()[2]) ||
      Top.back()[2].starts_with('{'))
    return "weight";
  return data::parseInstant(Top.back()[2]) ? "time" : "rel";
}

/// Whether the ends of a file with no header are its first and third columns.
/// `Expected` says that its name suggests so.
bool holdsTriples(const fs::path &Path, bool Expected) {
  const std::vector<Words> Top = readTop(Path, detectSyntax(Path, false));
  if (Top.empty() || Top.back().size() != 3 || thirdHeading(Top) == "time" ||
      Top.back()[2].starts_with('{'))
    return false;
  const Words &Last = Top.back();
  if (std::ranges::all_of(Last, isNumber))
    return Expected && data::parseInteger(Last[2]);
  // In a weighted edge list, the third column is the one with numbers.
  if (isNumber(Last[0]) != isNumber(Last[2]) &&
      (isNumber(Last[1]) == isNumber(Last[0])))
    return false;
  // A relation is seldom also a head.
  const auto SharedWithFirst = [&](size_t Column) {
    return std::ranges::count_if(Top, [&](const Words &Row) {
      return Row.size() > Column &&
             std::ranges::any_of(Top, [&](const Words &Other) {
               return Other[0] == Row[Column];
             });
    });
  };
  return SharedWithFirst(1) <= SharedWithFirst(2);
}

/// Opens a file whose columns are known by their position.
Rows openByPosition(const fs::path &Path, bool Triples, bool Header) {
  const data::CsvSyntax Syntax = detectSyntax(Path, Triples);
  const std::vector<Words> Top = readTop(Path, Syntax);
  Rows Table = data::openHeaderless(Path, Syntax, data::EmptyRows::Skip,
                                    Triples ? 3 : 2);
  Table->DecimalCommas = Syntax.Separator == ';';
  const auto StartsWithText = [](const Words &Row) {
    return !isNumber(Row[0]);
  };
  Header |= Top.size() > 1 && StartsWithText(Top[0]) &&
            std::ranges::none_of(Top[0], isNumber) &&
            std::ranges::count_if(Top, StartsWithText) == 1;
  if (Header && Table->next())
    noteOnce(Table->place(0) + ": took this line as a header");
  else if (!Triples && !Top.empty() && std::ranges::none_of(Top[0], isNumber))
    noteOnce(Table->Origin + ": took the first line as an edge; if it is a "
                             "header, pass --header");
  if (Triples)
    return withHeadings(std::move(Table), {"src", "rel", "dst"});
  Words Headings{"src", "dst"};
  for (size_t I = Headings.size(); I < Table->Headings.size(); ++I) {
    if (Header && !Top.empty() && I < Top[0].size())
      Headings.push_back(Top[0][I]);
    else
      Headings.push_back(I == 2 ? thirdHeading(Top)
                                : fmt::format("column{}", I + 1));
  }
  return withHeadings(std::move(Table), std::move(Headings));
}

Rows openEdges(const fs::path &Path, bool Triples, bool Header) {
  if (extensionOf(Path) == ".parquet")
    return nameEnds(openParquet(Path));
  std::error_code Ignored;
  if (fs::file_size(Path, Ignored) > 0 && namesItsEnds(Path))
    return nameEnds(data::openCsv(Path, endWords(), endWords()));
  return openByPosition(Path, Triples, Header);
}

using SplitFiles = std::vector<std::pair<fs::path, data::Split>>;

SplitFiles findSplitFiles(const fs::path &Folder) {
  SplitFiles Files;
  for (const auto &[Name, Part] : {std::pair("train", data::Split::Train),
                                   {"valid", data::Split::Validation},
                                   {"val", data::Split::Validation},
                                   {"dev", data::Split::Validation},
                                   {"test", data::Split::Test}})
    for (const char *Extension : {".txt", ".tsv", ".csv"})
      if (const auto File = findFile(Folder / (std::string(Name) + Extension)))
        Files.emplace_back(*File, Part);
  return Files;
}

/// The file that `Path` is, or that is alone in it but for a README.
std::optional<fs::path> soleFile(const fs::path &Path) {
  if (!isFolder(Path))
    return Path;
  std::vector<fs::path> Files = data::listFolder(Path);
  std::erase_if(Files, [](const fs::path &File) {
    return data::lowered(stemOf(File)) == "readme";
  });
  if (Files.size() != 1 || isFolder(Files.front()))
    return std::nullopt;
  return Files.front();
}

fs::path requireSoleFile(const fs::path &Path) {
  if (const auto File = soleFile(Path))
    return *File;
  throw Error(Path.string() + ": name the file that holds the edges");
}

/// Whether the folder is files of splits, and holds no other table.
bool holdsSplitFiles(const fs::path &Folder) {
  const SplitFiles Files = findSplitFiles(Folder);
  const auto IsTable = [](const auto &Each) {
    return extensionOf(Each.first) != ".txt";
  };
  return !Files.empty() && Files.front().second == data::Split::Train &&
         std::ssize(data::openFolder(Folder).Tables) ==
             std::ranges::count_if(Files, IsTable);
}

/// Opens the files of a folder's splits as one table, or else a single file.
std::function<Rows()> edgeOpener(const fs::path &Path, bool Triples,
                                 bool Header) {
  std::vector<std::function<Rows()>> Parts;
  for (const auto &[File, Part] : findSplitFiles(Path))
    Parts.emplace_back([=] {
      return prependColumn(
          openEdges(File, Triples, Header), "split",
          [=](const RowSource &) { return Cell::of(spell(Part)); });
    });
  if (Parts.empty())
    return [=, File = requireSoleFile(Path)] {
      return openEdges(File, Triples, Header);
    };
  return [=] { return concatenate(Path, Parts); };
}

} // namespace

bool isTriples(const fs::path &Path) {
  if (!isFolder(Path))
    return !isMatrices(Path) && extensionOf(Path) != ".parquet" &&
           !namesItsEnds(Path) && holdsTriples(Path, /*Expected=*/false);
  const SplitFiles Files = findSplitFiles(Path);
  if (Files.empty() || Files.front().second != data::Split::Train)
    return false;
  const fs::path &Train = Files.front().first;
  // Beside other tables, train.csv is a table too.
  return (extensionOf(Train) == ".txt" || holdsSplitFiles(Path)) &&
         (namesItsEnds(Train) || holdsTriples(Train, /*Expected=*/true));
}

void readTriples(const fs::path &Path, const LayoutOptions &Options,
                 Layout &Out) {
  if (Options.Format.empty())
    note(Path.string() +
         ": took the lines as head, relation and tail; if the first two "
         "columns are the ends, pass --format edge-list");
  Out.add(nodeSet("entity"));
  Out.add(edgeSet("fact", "entity", "entity"),
          edgeOpener(Path, /*Triples=*/true, Options.Header));
}

bool isEdgeList(const fs::path &Path) {
  return soleFile(Path) || holdsSplitFiles(Path);
}

void readEdgeList(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  Out.add(nodeSet("node"));
  Out.add(edgeSet("edge", "node", "node"),
          edgeOpener(Path, /*Triples=*/false, Options.Header));
}

} // namespace gnnc::importer
