#include "runtime/data/formats/Csv.h"

#include "runtime/data/formats/CsvLayout.h"
#include "runtime/data/formats/Formulas.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <set>
#include <utility>

namespace gnnc::data {
namespace {

class CsvRows final : public RowSource {
public:
  CsvRows(const std::filesystem::path &Path, const CsvSyntax &Syntax)
      : Parser(Path, Syntax), HasCommas(Syntax.Separator == ',') {
    Origin = Path;
  }

  void readHeader(const CsvLayout &Layout, std::span<const std::string> Keys);
  void takeHeadings(const CsvLayout &Layout,
                    std::span<const std::string> Given);
  bool next() override;
  bool nextSpare() override;
  std::string place(size_t) const override {
    return fmt::format("{}:{}", Origin, Line);
  }

  EmptyRows Empty = EmptyRows::Skip;
  bool Alone = false;

private:
  bool readAhead();
  bool isRow() const;
  void takeRecord();
  void takeEmptyRow();

  CsvParser Parser;
  bool HasCommas;
  /// Counts the nameless columns at the right, which `Headings` leaves out.
  size_t HeaderWidth = 0;
  bool HasHeader = false, Finished = false;
  /// The headings were given, and are not in the file.
  bool Named = false;
  /// The parser holds a record that comes after `Waiting` empty rows.
  bool Ahead = false;
  int64_t Waiting = 0, Line = 0;
  bool WaitingHaveCells = false, HadEmptyRow = false;
};

/// Whether the first cells are R's row numbers. A key may count the rows too.
bool hasRowNumbers(const CsvLayout &Layout, std::string_view FirstHeading,
                   std::span<const std::string> Keys) {
  const std::string Plain = plainName(FirstHeading);
  return Layout.QuotedNumbers || (Layout.Counted && !Plain.ends_with("id") &&
                                  std::ranges::count(Keys, Plain) == 0);
}

void CsvRows::readHeader(const CsvLayout &Layout,
                         std::span<const std::string> Keys) {
  while (Parser.line() < Layout.HeaderLine && Parser.next()) {
  }
  HasHeader = true;
  Line = Parser.line();
  Headings.resize(Layout.OneNameShort ? 1 : 0);
  for (const Cell &Heading : Parser.cells())
    Headings.emplace_back(trimmed(withoutEscape(Heading.text())));
  if (Layout.Syntax.Separator == ' ' && Headings.size() > 1 &&
      Headings.front() == "#")
    Headings.erase(Headings.begin());
  HeaderWidth = Headings.size();
  while (Headings.size() > 1 && Headings.back().empty())
    Headings.pop_back();
  Cells.resize(Headings.size());
  DecimalCommas = Layout.Syntax.Separator == ';' && Headings.size() > 1;
  if (Layout.OneNameShort &&
      !hasRowNumbers(Layout, Parser.cells().front().text(), Keys))
    throw Error(place(0) + ": the header is one name short; add a name at its "
                           "start if each row begins with R's row name ('id' "
                           "if that is the id), or else at its end");
  if (Layout.Preamble)
    noteOnce(place(0) + ": took this line as the header, and skipped the text "
                        "above it");
}

void CsvRows::takeHeadings(const CsvLayout &Layout,
                           std::span<const std::string> Given) {
  while (Parser.line() < Layout.HeaderLine && Parser.next()) {
  }
  Headings.assign(Given.begin(), Given.end());
  Cells.resize(Headings.size());
  DecimalCommas = Layout.Syntax.Separator == ';' && Headings.size() > 1;
  Named = true;
  Ahead = readAhead();
  Finished = !Ahead;
  std::multiset<std::string> First, Names;
  for (const Cell &Value : Parser.cells())
    First.insert(plainName(Value.text()));
  for (const std::string &Name : Given)
    Names.insert(plainName(Name));
  if (Ahead && First == Names && !Names.contains(""))
    throw Error(Parser.place() + ": this line is a header with the names that "
                                 "were given for the columns; give none, or "
                                 "remove the line");
}

/// Whether an empty record may stand for a row.
bool CsvRows::isRow() const {
  return Empty == EmptyRows::Keep &&
         (!Parser.isBlankLine() || Cells.size() == 1 || (!HasHeader && !Named));
}

bool CsvRows::readAhead() {
  WaitingHaveCells = true;
  while (Parser.next()) {
    // This is how pandas writes an empty value in a table of one column.
    const bool Deliberate = Empty == EmptyRows::Keep && Cells.size() == 1 &&
                            Parser.startsWithQuote();
    if (!Parser.isEmpty() || Deliberate)
      return true;
    if (!isRow())
      continue;
    if (Waiting++ == 0)
      Line = Parser.line() - 1;
    WaitingHaveCells &= !Parser.isBlankLine();
  }
  return false;
}

void CsvRows::takeRecord() {
  const std::vector<Cell> &Record = Parser.cells();
  Line = Parser.line();
  const bool Long =
      Record.size() > std::max(Cells.size(), HeaderWidth) &&
      !std::all_of(Record.begin() + std::ssize(Cells), Record.end(),
                   [](const Cell &Value) { return Value.empty(); });
  if (Long || Record.size() < Cells.size())
    throw Error(fmt::format(
        "{}: this row has {} cell{}, but the {} has {}{}", place(0),
        Record.size(), Record.size() == 1 ? "" : "s",
        HasHeader ? "header" : (Named ? "list of columns" : "first row"),
        Cells.size(),
        Long ? "; a value that holds the separator must be in quotes" : ""));
  std::copy_n(Record.begin(), Cells.size(), Cells.begin());
  // Other files come from neither gnnc nor a spreadsheet.
  if (HasHeader || HasCommas)
    for (Cell &Value : Cells)
      if (Value.text().starts_with(FormulaEscape))
        Value = Cell::of(withoutEscape(Value.text()));
  if (HasHeader && Cells.size() > 1 &&
      std::ranges::equal(Cells, fileHeadings(), {}, &Cell::text))
    throw Error(place(0) + ": the header appears again, as it does when files "
                           "are joined; remove this line");
}

void CsvRows::takeEmptyRow() {
  --Waiting;
  ++Line;
  std::ranges::fill(Cells, Cell{});
}

bool CsvRows::next() {
  if (!Ahead && !Finished) {
    Ahead = readAhead();
    Finished = !Ahead;
  }
  // Empty rows at the end are a spreadsheet's padding, unless the table has
  // shown that its rows can be empty.
  if (Waiting > 0 && (Ahead || (HadEmptyRow && WaitingHaveCells))) {
    takeEmptyRow();
    HadEmptyRow = true;
    if (Alone)
      throw Error(place(0) + ": this row is empty, and with no column 'id' it "
                             "would change the ids of the rows below; remove "
                             "it, or if it is a row, write NA for its numbers "
                             "or add a column 'id'");
    return true;
  }
  if (!std::exchange(Ahead, false))
    return false;
  takeRecord();
  return true;
}

bool CsvRows::nextSpare() {
  if (Waiting == 0)
    return false;
  takeEmptyRow();
  return true;
}

} // namespace

Rows openCsv(const std::filesystem::path &Path,
             std::span<const std::string> Expected,
             std::span<const std::string> Keys, bool Alone,
             std::span<const std::string> Header) {
  const CsvLayout Layout = Header.empty()
                               ? detectLayout(Path, Expected)
                               : detectHeaderless(Path, Header.size());
  auto Table = std::make_unique<CsvRows>(Path, Layout.Syntax);
  if (Header.empty())
    Table->readHeader(Layout, Keys);
  else
    Table->takeHeadings(Layout, Header);
  Table->Alone = Alone;
  const auto IsPresent = [&](const std::string &Key) {
    return findColumn(*Table, Key).has_value();
  };
  if (std::ranges::none_of(Keys, IsPresent))
    Table->Empty = EmptyRows::Keep;
  return Table;
}

Rows openHeaderless(const std::filesystem::path &Path, const CsvSyntax &Syntax,
                    EmptyRows Empty, size_t Columns) {
  CsvParser Probe(Path, Syntax);
  while (Probe.next()) {
    if (!Probe.isBlankLine()) {
      Columns = Probe.cells().size();
      break;
    }
  }
  auto Table = std::make_unique<CsvRows>(Path, Syntax);
  Table->Empty = Empty;
  Table->Headings.resize(Columns);
  Table->Cells.resize(Columns);
  return Table;
}

} // namespace gnnc::data
