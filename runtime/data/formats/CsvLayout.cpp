#include "runtime/data/formats/CsvLayout.h"

#include "runtime/data/formats/FileKinds.h"
#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"

#include <fmt/format.h>

#include <algorithm>
#include <map>
#include <set>

namespace gnnc::data {
namespace {

constexpr size_t SampledRecords = 40;

/// What matters about a record near the top of the file.
struct Record {
  int64_t Line = 0;
  size_t Width = 0, Filled = 0;
  /// The cells that are expected headings.
  size_t Matches = 0;
  bool FirstEmpty = false, LastEmpty = false, FirstQuoted = false;
  bool Comment = false, AllQuoted = false;
  /// The first cell, or -1 if it is no row number.
  int32_t FirstNumber = -1;
  bool HasNumber = false;
  /// A comment whose mark stands apart from its words, as in "# Nodes: 5".
  bool Remark = false;
};

/// A way to read the file. A greater `Merit` is more likely.
struct Reading {
  CsvLayout Layout;
  struct Merits {
    size_t Matches = 0;
    bool HeaderFits = false, SeveralColumns = false;
    double Regularity = 0;
    auto operator<=>(const Merits &) const = default;
  } Merit;
};

Record describe(const CsvParser &Parser, const std::set<std::string> &Known,
                bool Spaced) {
  const std::vector<Cell> &Cells = Parser.cells();
  Record Result{.Line = Parser.line(),
                .Width = Cells.size(),
                .FirstEmpty = Cells.front().empty(),
                .LastEmpty = Cells.back().empty(),
                .FirstQuoted = Parser.startsWithQuote(),
                .Comment = Cells.front().text().starts_with('#'),
                .AllQuoted = Parser.quotedCells() == Cells.size(),
                .FirstNumber = parseRowNumber(Cells.front().text())};
  const std::string_view First = Cells.front().text();
  Result.Remark = (Result.Comment || First.starts_with('%')) &&
                  (First.size() == 1 || First[1] == ' ') && !Result.FirstQuoted;
  // In "# a b", as numpy.savetxt writes a header, the mark is no cell.
  if (Spaced && First == "#" && Cells.size() > 1)
    --Result.Width;
  std::set<std::string> Found;
  for (const Cell &Value : Cells) {
    Result.HasNumber |= !Value.empty() && parseNumber(Value.text());
    Result.Filled += Value.empty() ? 0 : 1;
    std::string Name = plainName(Value.text().substr(0, 256));
    if (Known.contains(Name) || hasStem(Name, Known))
      Found.insert(std::move(Name));
  }
  Result.Matches = Found.size();
  return Result;
}

/// Errors wait for the real pass, because the separator may be the wrong one.
std::vector<Record> sample(const std::filesystem::path &Path,
                           const CsvSyntax &Syntax,
                           const std::set<std::string> &Known,
                           std::exception_ptr &Failure) {
  CsvParser Parser(Path, Syntax);
  std::vector<Record> Records;
  try {
    while (Records.size() < SampledRecords && Parser.next())
      if (!Parser.isEmpty() &&
          !(Parser.line() == 1 &&
            Parser.cells().front().text().starts_with("sep=")))
        Records.push_back(describe(Parser, Known, Syntax.Separator == ' '));
  } catch (const LimitError &) {
    throw;
  } catch (const EncodingError &) {
    throw;
  } catch (const Error &) {
    Failure = Failure ? Failure : std::current_exception();
  }
  return Records;
}

/// The most common width in the lower half, which is clear of any title.
size_t usualWidth(std::span<const Record> Records) {
  std::map<size_t, size_t> Counts;
  size_t Usual = Records.back().Width;
  for (const Record &R : Records.subspan(Records.size() / 2))
    if (++Counts[R.Width] > Counts[Usual])
      Usual = R.Width;
  return Usual;
}

bool looksLikeTitle(const Record &R, size_t Width) {
  return R.Comment || R.Width + 1 < Width ||
         (Width > 1 && R.Filled == 1 && !R.FirstEmpty);
}

/// Whether the comment above the record `First` is the header, as "#node1" is:
/// it names every column, and that record is not a header itself.
bool isMarkedHeader(std::span<const Record> Records, size_t First,
                    size_t Width) {
  if (First == 0 || First == Records.size() || Width == 1)
    return false;
  const Record &Above = Records[First - 1], &Below = Records[First];
  if (!Above.Comment || Above.Width != Width || Above.Filled < Width ||
      Above.HasNumber)
    return false;
  return Below.HasNumber ||
         (Below.Matches == 0 && !Above.Remark && !Records.back().HasNumber);
}

/// One known word does not make a header of a row below other full rows: it
/// could be a value.
size_t findHeader(std::span<const Record> Records, size_t Width) {
  size_t FirstFull = 0;
  while (FirstFull < Records.size() &&
         looksLikeTitle(Records[FirstFull], Width))
    ++FirstFull;
  size_t Header = FirstFull < Records.size() ? FirstFull : 0;
  Header -= isMarkedHeader(Records, FirstFull, Width) ? 1 : 0;
  for (size_t I = 0; I < Records.size(); ++I) {
    const size_t Needed = I <= FirstFull || Width == 1 ? 1 : 2;
    if (Records[I].Matches >= Needed &&
        Records[I].Matches > Records[Header].Matches)
      Header = I;
  }
  return Header;
}

Reading interpret(std::span<const Record> Records, const CsvSyntax &Syntax) {
  const size_t Width = usualWidth(Records);
  const size_t Position = findHeader(Records, Width);
  const Record &Header = Records[Position];
  const std::span<const Record> Body = Records.subspan(Position + 1);

  // With commas, an extra cell could be half of a number such as 1,5.
  const auto IsNamed = [&](const Record &R) {
    return R.Width == Header.Width + 1 && !R.FirstEmpty &&
           (R.FirstQuoted || (Syntax.Separator != ',' && Header.Width > 1));
  };
  const bool RowNames = std::ranges::all_of(Body, IsNamed) &&
                        !std::ranges::all_of(Body, &Record::LastEmpty);
  bool Counted = true, QuotedNumbers = true;
  for (int32_t Number = 0; const Record &R : Body) {
    Counted &= R.FirstNumber == ++Number;
    QuotedNumbers &= R.FirstQuoted && R.FirstNumber >= 0;
  }
  QuotedNumbers &= Counted || !std::ranges::all_of(Body, &Record::AllQuoted);
  const auto Regular = std::ranges::count(Records, Width, &Record::Width);
  return {{Syntax, Header.Line, Position > 0, RowNames, Counted, QuotedNumbers},
          {Header.Matches, Header.Width == Width || RowNames, Header.Width > 1,
           static_cast<double>(Regular) / static_cast<double>(Records.size())}};
}

/// The ways in which the file may be written, the likeliest first.
std::vector<CsvSyntax> listSyntaxes(const std::filesystem::path &Path) {
  const std::string Name = lowered(Path.filename().string());
  const bool Tabs = Name.find(".tsv") != std::string::npos;
  const bool BySpark =
      Name.starts_with("part-") && Name.find("-c0") != std::string::npos;
  std::vector<CsvSyntax> All;
  for (const char Separator : std::string_view(Tabs ? "\t,;:| " : ",\t;:| "))
    All.push_back({.Separator = Separator,
                   .Quotes = Separator != ':',
                   .Doubled = Separator == ':',
                   .Backslashes = BySpark});
  return All;
}

/// Whether all records from `Line` on have the same width, and it is over 1.
bool splitsEvenly(std::span<const Record> Records, int64_t Line) {
  const size_t Width = Records.back().Width;
  return Width > 1 && std::ranges::all_of(Records, [&](const Record &R) {
           return R.Line < Line || R.Width == Width;
         });
}

/// Spaces and "::" are common inside values, so they need more evidence.
bool isPlausible(const Reading &Next, std::span<const Record> Records,
                 bool CalledCsv) {
  const CsvSyntax &Syntax = Next.Layout.Syntax;
  if (Syntax.Separator != ' ' && !Syntax.Doubled)
    return true;
  const auto First = std::ranges::find(Records, false, &Record::Remark);
  return (Syntax.Doubled || !CalledCsv) && First != Records.end() &&
         splitsEvenly(Records, First->Line);
}

} // namespace

CsvLayout detectHeaderless(const std::filesystem::path &Path, size_t Columns) {
  std::optional<CsvLayout> Best;
  std::ptrdiff_t MostFitting = 0;
  std::exception_ptr Failure;
  bool Empty = true;
  for (const CsvSyntax &Syntax : listSyntaxes(Path)) {
    std::vector<Record> Records = sample(Path, Syntax, {}, Failure);
    Records.erase(Records.begin(),
                  std::ranges::find(Records, false, &Record::Remark));
    Empty &= Records.empty();
    // Any other separator would make one cell of each line.
    if (Columns == 1 && Syntax.Separator != ' ' && !Records.empty() &&
        splitsEvenly(Records, 0)) {
      Best.reset();
      break;
    }
    const auto Fitting = std::ranges::count(Records, Columns, &Record::Width);
    if (Fitting > MostFitting) {
      MostFitting = Fitting;
      Best = {Syntax, Records.front().Line - 1};
    }
  }
  if (Best)
    return *Best;
  if (Empty && Failure)
    std::rethrow_exception(Failure);
  if (Empty)
    return {{}, INT64_MAX};
  throw Error(fmt::format(
      "{}: {} column{} named for it, but no separator (a comma, a tab, ';', "
      "'::', '|' or a space) gives its rows that many cells",
      Path.string(), Columns, Columns == 1 ? " is" : "s are"));
}

CsvLayout detectLayout(const std::filesystem::path &Path,
                       std::span<const std::string> Expected) {
  std::set<std::string> Known;
  for (const std::string &Name : Expected)
    Known.insert(plainName(Name));
  Known.erase("");

  const bool CalledCsv = classifyFile(Path).Kind == FileKind::Csv;
  std::optional<Reading> Best;
  std::exception_ptr Failure;
  bool First = true;
  for (const CsvSyntax &Syntax : listSyntaxes(Path)) {
    std::vector<Record> Records;
    try {
      Records = sample(Path, Syntax, Known, Failure);
    } catch (const LimitError &) {
      if (First)
        throw;
    }
    First = false;
    if (Records.empty())
      continue;
    const Reading Next = interpret(Records, Syntax);
    const bool Sure = Next.Merit.Matches >= 2 && Next.Merit.HeaderFits;
    const bool Yields = !Sure && Syntax.Separator == ' ' && Best &&
                        Best->Merit.SeveralColumns && Best->Merit.HeaderFits;
    if ((Sure || isPlausible(Next, Records, CalledCsv)) && !Yields &&
        (!Best || Next.Merit > Best->Merit))
      Best = Next;
    if (Sure && !Next.Layout.Preamble)
      break;
  }
  if (!Best && Failure)
    std::rethrow_exception(Failure);
  if (!Best)
    throw Error(Path.string() + ": the file is empty; a table needs at least "
                                "a header that names its columns");
  return Best->Layout;
}

} // namespace gnnc::data
