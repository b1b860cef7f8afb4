// Files with an edge on each line: plain edge lists, and triples.

#include "importer/layouts/Adapters.h"
#include "importer/layouts/Layout.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/CsvLayout.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Folder.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <array>
#include <map>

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

/// The first `Count` rows that have anything in them, from `FirstLine` on.
std::vector<Words> readTop(const fs::path &Path, const data::CsvSyntax &Syntax,
                           int64_t FirstLine = 1, size_t Count = 10) {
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

/// Ends that are in doubt keep their headings, for --rename to choose from.
Rows nameEnds(Rows Table) {
  Words &Headings = Table->Headings;
  if (const auto Ends = findEnds(Headings)) {
    Headings[Ends->first] = "src";
    Headings[Ends->second] = "dst";
  }
  if (const auto Relation = findRole(Headings, "rel"))
    Headings[*Relation] = "rel";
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
  const data::CsvSyntax Syntax = detectSyntax(Path, false);
  const std::vector<Words> Top = readTop(Path, Syntax);
  if (Top.empty() || Top.back().size() != 3 || thirdHeading(Top) == "time" ||
      Top.back()[2].starts_with('{'))
    return false;
  const Words &Last = Top.back();
  const bool Numeric = std::ranges::all_of(Last, isNumber);
  if (Numeric && !(Expected && data::parseInteger(Last[2])))
    return false;
  // In a weighted edge list, the third column is the one with numbers.
  if (isNumber(Last[0]) != isNumber(Last[2]) &&
      (isNumber(Last[1]) == isNumber(Last[0])))
    return false;
  // A relation is seldom also a head, and there are fewer of them than tails.
  constexpr size_t SampledRows = 10000;
  std::array<std::set<std::string>, 3> Values;
  for (const Words &Row : readTop(Path, Syntax, 1, SampledRows))
    for (size_t I = 0; I < std::min(Row.size(), Values.size()); ++I)
      Values.at(I).insert(Row[I]);
  const auto Heads = [&](size_t Column) {
    return Numeric ? 0
                   : std::ranges::count_if(Values.at(Column),
                                           [&](const std::string &Name) {
                                             return Values[0].contains(Name);
                                           });
  };
  if (Heads(1) != Heads(2))
    return Heads(1) < Heads(2);
  const size_t Second = Values[1].size(), Third = Values[2].size();
  if (std::max(Second, Third) < 2 * std::min(Second, Third))
    throw Error(Path.string() +
                ": the lines could be head, relation and tail, or two ends and "
                "a value; pass --format triples or --format edge-list");
  return Second < Third;
}

/// Whether a value is a number or a time, which no heading is.
bool isData(const std::string &Text) {
  return (isNumber(Text) && !Text.empty()) || data::parseInstant(Text) ||
         Text.starts_with('{');
}

/// Whether any word of the first row is also in another. A copy of the whole
/// row may be the header of a second file.
bool firstRowRecurs(const fs::path &Path, const data::CsvSyntax &Syntax,
                    const Words &First) {
  for (data::CsvParser Parser(Path, Syntax); Parser.next();)
    if (!std::ranges::equal(Parser.cells(), First, {}, &Cell::text))
      for (const Cell &Value : Parser.cells())
        if (!Value.empty() && std::ranges::count(First, Value.text()) > 0)
          return true;
  return false;
}

/// Whether the first line is a header: all words, above a column of numbers.
/// With `Strict`, throws an Error if nothing shows which it is.
bool startsWithHeader(const fs::path &Path, const data::CsvSyntax &Syntax,
                      const std::vector<Words> &Top, bool Strict) {
  if (Top.empty() || std::ranges::any_of(Top[0], isData))
    return false;
  const auto HasFirstEnd = [&](const Words &Row) {
    return Row != Top[0] && std::ranges::count(Row, Top[0][0]) > 0;
  };
  if (!Top[0][0].empty() && std::ranges::any_of(Top, HasFirstEnd))
    return false;
  for (size_t I = 0; Top.size() > 1 && I < Top[0].size(); ++I)
    if (std::all_of(Top.begin() + 1, Top.end(), [&](const Words &Row) {
          return I < Row.size() && isData(Row[I]);
        }))
      return true;
  if (Strict && !firstRowRecurs(Path, Syntax, Top[0]))
    throw Error(fmt::format("{}: the first line, {}, could be a header or an "
                            "edge; pass --header or --no-header",
                            Path.string(), data::listNames(Top[0])));
  return false;
}

/// Whether, under headings that name no ends, only the first two columns can be
/// them: each other holds values of another sort, or is named as a value is.
bool startsWithEnds(const std::vector<Words> &Top) {
  static const std::set<std::string> Values{
      "amount", "class",  "count",  "date",   "distance",  "kind",
      "label",  "length", "rating", "rel",    "relation",  "score",
      "sign",   "split",  "t",      "time",   "timestamp", "ts",
      "type",   "value",  "w",      "weight", "y",         "year"};
  static const std::set<std::string> Counters{"", "id", "index", "edge_id"};
  enum class Sort : uint8_t { Integers, Names, Other };
  const Words &Headings = Top.front();
  const auto SortOf = [&](size_t I) {
    const std::string Plain = data::plainName(Headings[I]);
    if (Values.contains(Plain.substr(Plain.rfind('_') + 1)) ||
        I >= Top.back().size())
      return Sort::Other;
    if (data::parseInteger(Top.back()[I]))
      return Sort::Integers;
    return isData(Top.back()[I]) ? Sort::Other : Sort::Names;
  };
  if (Headings.size() < 2 || SortOf(0) == Sort::Other ||
      SortOf(1) == Sort::Other)
    return false;
  if (Headings.size() > 2 && (Counters.contains(data::plainName(Headings[0])) ||
                              data::isIndexHeading(Headings[0])))
    return false;
  for (size_t I = 2; I < Headings.size(); ++I)
    if (SortOf(I) == SortOf(0) || SortOf(I) == SortOf(1))
      return false;
  return true;
}

/// How to read a file of edges.
struct Reading {
  bool Triples;
  std::optional<bool> Header;
  /// False for the later files of a split, which the first speaks for.
  bool Strict = true;
};

/// Opens a file whose columns are known by their position.
Rows openByPosition(const fs::path &Path, const Reading &How) {
  const data::CsvSyntax Syntax = detectSyntax(Path, How.Triples);
  const std::vector<Words> Top = readTop(Path, Syntax);
  Rows Table = data::openHeaderless(Path, Syntax, data::EmptyRows::Skip,
                                    How.Triples ? 3 : 2);
  Table->DecimalCommas = Syntax.Separator == ';';
  const bool Header =
      (How.Header ? *How.Header
                  : startsWithHeader(Path, Syntax, Top, How.Strict)) &&
      !Top.empty() && Table->next();
  if (How.Triples)
    return withHeadings(std::move(Table), {"src", "rel", "dst"});
  Words Headings = Header ? Top[0] : Words{};
  Headings.resize(std::max<size_t>(Table->Headings.size(), 2));
  for (size_t I = 2; !Header && I < Headings.size(); ++I)
    Headings[I] = I == 2 ? thirdHeading(Top) : fmt::format("column{}", I + 1);
  if (!Header || startsWithEnds(Top)) {
    Headings[0] = "src";
    Headings[1] = "dst";
  }
  return withHeadings(std::move(Table), std::move(Headings));
}

Rows openEdges(const fs::path &Path, const Reading &How) {
  if (extensionOf(Path) == ".parquet")
    return nameEnds(openParquet(Path));
  std::error_code Ignored;
  if (How.Header != false && fs::file_size(Path, Ignored) > 0 &&
      namesItsEnds(Path))
    return nameEnds(data::openCsv(Path, endWords(), endWords()));
  return openByPosition(Path, How);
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
std::function<Rows()> edgeOpener(const fs::path &Path, Reading How) {
  std::vector<std::function<Rows()>> Parts;
  for (const auto &[File, Part] : findSplitFiles(Path)) {
    Parts.emplace_back([=] {
      return prependColumn(
          openEdges(File, How), "split",
          [=](const RowSource &) { return Cell::of(spell(Part)); });
    });
    How.Strict = false;
  }
  if (Parts.empty())
    return [=, File = requireSoleFile(Path)] { return openEdges(File, How); };
  return [=] { return concatenate(Path, Parts); };
}

} // namespace

std::optional<std::pair<size_t, size_t>> findEnds(const Words &Headings) {
  // Two words that go together win over a lone one, such as a label's `target`.
  // The first four pairs can be nothing but ends.
  constexpr size_t SurePairs = 4;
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
  std::vector<std::pair<size_t, size_t>> Found;
  for (size_t I = 0; I < Pairs.size(); ++I) {
    const auto From = findWord(Headings, Pairs[I].first),
               To = findWord(Headings, Pairs[I].second);
    if (From && To && I < SurePairs)
      return std::pair(*From, *To);
    if (From && To)
      Found.emplace_back(*From, *To);
  }
  if (Found.size() == 1)
    return Found.front();
  const auto From = findRole(Headings, "src"), To = findRole(Headings, "dst");
  const auto NamesAnEnd = [&](const std::string &Word) {
    return findWord(Headings, Word).has_value();
  };
  if (From && To && std::ranges::count_if(endWords(), NamesAnEnd) == 2)
    return std::pair(*From, *To);
  return std::nullopt;
}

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
  Out.add(nodeSet("entity"));
  Out.add(edgeSet("fact", "entity", "entity"),
          edgeOpener(Path, {.Triples = true, .Header = Options.Header}));
}

bool isEdgeList(const fs::path &Path) {
  return soleFile(Path) || holdsSplitFiles(Path);
}

void readEdgeList(const fs::path &Path, const LayoutOptions &Options,
                  Layout &Out) {
  Out.AssumesOneSet = true;
  Out.add(nodeSet("node"));
  Out.add(edgeSet("edge", "node", "node"),
          edgeOpener(Path, {.Triples = false, .Header = Options.Header}));
}

} // namespace gnnc::importer
