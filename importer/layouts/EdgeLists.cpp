// Files with an edge on each line: plain edge lists, and triples.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/CsvLayout.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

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

/// The first of `Headings` that is the likeliest word for `Role`.
std::optional<size_t> findRole(const Words &Headings, std::string_view Role) {
  for (const std::string &Word : wordsFor(Role))
    for (size_t I = 0; I < Headings.size(); ++I)
      if (data::plainName(Headings[I]) == Word)
        return I;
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

Rows nameEnds(Rows Table) {
  for (const std::string_view Role : {"src", "dst", "rel"})
    if (const auto Column = findRole(Table->Headings, Role))
      Table->Headings[*Column] = Role;
  return Table;
}

/// Tabs win, so that names may hold commas and spaces. Then a quote is no more
/// than a letter.
data::CsvSyntax detectSyntax(const fs::path &Path, bool Triples) {
  const std::string Comments = Triples ? "" : "#%";
  for (const char Separator : {'\t', ';', ',', '|'}) {
    const std::vector<Words> Top = readTop(Path, {Separator, false, Comments});
    const auto Splits = [&](const Words &Row) {
      return Row.size() > (Triples ? 2 : 1);
    };
    if (!Top.empty() && Splits(Top.front()) && Splits(Top.back()))
      return {Separator, Separator != '\t', Comments};
  }
  return {' ', true, Comments};
}

bool isNumber(const std::string &Text) {
  return data::parseNumber(Text).has_value();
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
      Headings.push_back(I == 2 ? "weight" : fmt::format("column{}", I + 1));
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

} // namespace

bool isTriples(const fs::path &Path) {
  if (isFolder(Path)) {
    const SplitFiles Files = findSplitFiles(Path);
    if (Files.empty() || Files.front().second != data::Split::Train)
      return false;
    // Beside other tables, train.csv is a table too.
    return extensionOf(Files.front().first) == ".txt" ||
           data::openFolder(Path).Tables.size() == Files.size();
  }
  if (isMatrices(Path) || extensionOf(Path) == ".parquet" || namesItsEnds(Path))
    return false;
  // In a weighted edge list, the third column is the one with numbers.
  const std::vector<Words> Top = readTop(Path, detectSyntax(Path, false));
  return !Top.empty() && Top.back().size() == 3 && !isNumber(Top.back()[1]) &&
         (!isNumber(Top.back()[2]) || isNumber(Top.back()[0])) &&
         Top.back()[2] != "{}";
}

void readTriples(const fs::path &Path, const LayoutOptions &Options,
                 Layout &Out) {
  const SplitFiles Files = findSplitFiles(Path);
  std::vector<std::function<Rows()>> Parts;
  for (const auto &[File, Part] : Files)
    Parts.emplace_back([=] {
      return prependColumn(
          openEdges(File, true, Options.Header), "split",
          [=](const RowSource &) { return Cell::of(spell(Part)); });
    });
  if (Files.empty())
    Parts.emplace_back([=, File = requireSoleFile(Path)] {
      return openEdges(File, true, Options.Header);
    });
  Out.add(nodeSet("entity"));
  Out.add(edgeSet("fact", "entity", "entity"),
          [=] { return concatenate(Path, Parts); });
}

bool isEdgeList(const fs::path &Path) { return soleFile(Path).has_value(); }

void readEdgeList(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  Out.add(nodeSet("node"));
  Out.add(edgeSet("edge", "node", "node"), [=, File = requireSoleFile(Path)] {
    return openEdges(File, false, Options.Header);
  });
}

} // namespace gnnc::importer
