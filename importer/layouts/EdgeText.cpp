#include "importer/layouts/EdgeText.h"

#include "importer/layouts/EndNames.h"
#include "importer/layouts/NetworkX.h"
#include "runtime/data/formats/Csv.h"
#include "runtime/data/formats/CsvLayout.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <array>

namespace gnnc::importer {
namespace {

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

/// Whether the first row is like the second but for its digits, as the edge
/// `node1 node2` is above `node2 node3`.
bool startsLikeItGoesOn(const std::vector<Words> &Top) {
  const auto Letters = [](std::string Text) {
    std::erase_if(Text, data::isDigit);
    return Text;
  };
  return Top.size() > 1 && Top[0] != Top[1] &&
         std::ranges::equal(Top[0], Top[1], {}, Letters, Letters);
}

bool startsWithEndHeadings(const std::vector<Words> &Top) {
  return Top[0].size() > 1 && std::ranges::none_of(Top[0], isData) &&
         areEndHeadings(Top[0][0], Top[0][1]) &&
         (Top.size() == 1 || Top[1].size() < 2 ||
          !startsLikeItGoesOn({{Top[0][0]}, {Top[1][0]}})) &&
         std::none_of(Top.begin() + 1, Top.end(), [&](const Words &Row) {
           return Row != Top[0] && std::ranges::count(Row, Top[0][0]) > 0;
         });
}

/// The word may also be a name or a relation, which the lines below would show.
bool startsWithSmilesHeading(const std::vector<Words> &Top) {
  const auto Heading = std::ranges::find_if(Top[0], isSmilesHeading);
  const auto Column = static_cast<size_t>(Heading - Top[0].begin());
  // Most molecules have a carbon atom, and none has a space.
  return Heading != Top[0].end() && Column < Top.back().size() &&
         !isSmilesHeading(Top.back()[Column]) &&
         Top.back()[Column].find_first_of("Cc") != std::string::npos &&
         Top.back()[Column].find_first_of(" _") == std::string::npos;
}

/// Whether the first line is plainly a header: all words, which name two ends
/// or stand above a column of numbers.
bool startsWithHeader(const std::vector<Words> &Top) {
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
  return startsWithEndHeadings(Top) || startsWithSmilesHeading(Top);
}

/// The headings in the last comment above the data, as SNAP and STRING write
/// them. Prose may have the right number of words too, so unless the user has
/// `Asked` for a header, they must be set out or named as headings are.
std::optional<Words> findCommentHeader(const fs::path &Path,
                                       const data::CsvSyntax &Syntax,
                                       const std::vector<Words> &Top,
                                       bool Asked) {
  const Words Banner = readBanner(Path);
  if (Banner.empty() || Top.empty() || Top[0].size() < 2 ||
      Syntax.CommentMarks.empty())
    return std::nullopt;
  const std::string_view Line = Banner.back();
  const std::string_view Text =
      Line.substr(std::min(Line.find_first_not_of("#% \t"), Line.size()));
  for (const std::string &Separator :
       Words{std::string(1, Syntax.Separator), "\t", ",", " "}) {
    Words Names = splitLine(Text, Separator);
    if (Names.size() != Top[0].size() || std::ranges::any_of(Names, isData))
      continue;
    const bool SetOut =
        Separator == " " ? Text.find(' ') == std::string_view::npos
                         : Text.find(Separator + " ") == std::string_view::npos;
    const bool Named =
        findEnds(Names) || areEndHeadings(Names[0], Names[1]) ||
        (Names[0].size() == 1 && Names[1].size() == 1) ||
        std::any_of(Names.begin() + 2, Names.end(), isValueHeading);
    if (SetOut || Named || (Asked && std::ranges::any_of(Top[0], isData)))
      return Names;
  }
  return std::nullopt;
}

EdgeFile examineByPosition(const fs::path &Path, const EdgeReading &How) {
  const data::CsvSyntax Syntax = detectSyntax(Path, How.Triples);
  const std::vector<Words> Top = readTop(Path, Syntax);
  bool InFirstRow = How.Header != false && startsWithHeader(Top);
  std::optional<Words> Names;
  if (How.Header != false && !InFirstRow)
    Names = findCommentHeader(Path, Syntax, Top, How.Header.has_value());
  InFirstRow |= How.Header == true && !Names && !Top.empty();
  if (InFirstRow)
    Names = Top[0];
  if (!Names && !How.Header && How.Strict && !Top.empty() &&
      std::ranges::none_of(Top[0], isData) &&
      !firstRowRecurs(Path, Syntax, Top[0]))
    throw Error(fmt::format("{}: the first line, {}, could be a header or an "
                            "edge; pass --header or --no-header",
                            Path.string(), data::listNames(Top[0])));
  const auto Open = [=] {
    Rows Table = data::openHeaderless(Path, Syntax, data::EmptyRows::Skip,
                                      How.Triples ? 3 : 2);
    Table->DecimalCommas = Syntax.Separator == ';';
    if (InFirstRow)
      Table->next();
    if (How.Triples)
      return withHeadings(std::move(Table), {"src", "rel", "dst"});
    if (Table->Headings.size() < 2)
      return withHeadings(std::move(Table), {"src", "dst"});
    if (Names)
      return withHeadings(std::move(Table), *Names);
    return Table;
  };
  return {Open, Names || How.Triples};
}

} // namespace

bool namesItsEnds(const fs::path &Path) {
  const data::CsvLayout Found = data::detectLayout(Path, endWords());
  const data::CsvSyntax Syntax{Found.Syntax.Separator, /*Quotes=*/false};
  const std::vector<Words> Top = readTop(Path, Syntax, Found.HeaderLine);
  return !Top.empty() && !Top[0][0].starts_with('#') &&
         !Top[0][0].starts_with('%') && findRole(Top[0], "src") &&
         findRole(Top[0], "dst") && !startsLikeItGoesOn(Top);
}

bool holdsTriples(const fs::path &Path, bool Expected) {
  const data::CsvSyntax Syntax = detectSyntax(Path, false);
  const std::vector<Words> Top = readTop(Path, Syntax);
  if (Top.empty() || Top.back().size() != 3 ||
      data::parseInstant(Top.back()[2]) || Top.back()[2].starts_with('{'))
    return false;
  if (startsWithEndHeadings(Top) || startsWithSmilesHeading(Top) ||
      findCommentHeader(Path, Syntax, Top, /*Asked=*/false))
    return false;
  const Words &Last = Top.back();
  const bool Numeric = std::ranges::all_of(Last, isNumber);
  if (Numeric && !(Expected && data::parseInteger(Last[2])))
    return false;
  if (!Numeric && isNumber(Last[2]) && Top[0].size() == 3 &&
      isValueHeading(Top[0][2]))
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

EdgeFile examineEdgeFile(const fs::path &Path, const EdgeReading &How) {
  if (extensionOf(Path) == ".parquet")
    return {[=] { return openParquet(Path); }};
  if (auto Open = How.Triples ? nullptr : findNetworkXOpener(Path))
    return {std::move(Open)};
  std::error_code Ignored;
  if (How.Header != false && fs::file_size(Path, Ignored) > 0 &&
      namesItsEnds(Path))
    return {[=] { return data::openCsv(Path, endWords(), endWords()); }};
  return examineByPosition(Path, How);
}

} // namespace gnnc::importer
