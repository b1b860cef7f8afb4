#include "runtime/data/formats/MatrixMarket.h"

#include "runtime/data/formats/Limits.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Array.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::data {

MatrixReader::MatrixReader(const std::filesystem::path &Path)
    : File(Path), Parser(Path, {.Separator = ' ', .Quotes = false}) {
  readBanner();
  readSize();
}

void MatrixReader::fail(const std::string &Cause) const {
  throw Error(place() + ": " + Cause);
}

void MatrixReader::readBanner() {
  std::vector<std::string> Words;
  if (Parser.next())
    for (const Cell &Word : Parser.cells())
      Words.push_back(lowered(Word.text()));
  if (Words.size() != 5 || Words[0] != "%%matrixmarket" || Words[1] != "matrix")
    fail("a Matrix Market file starts with a line such as '%%MatrixMarket "
         "matrix coordinate real general'");
  const auto Choose = [&](size_t Word, std::vector<std::string> Known) {
    const auto Found = std::ranges::find(Known, Words[Word]);
    if (Found == Known.end())
      fail(fmt::format("{} matrices cannot be read; the choices are {}",
                       quote(Words[Word]), listNames(Known)));
    return Found - Known.begin();
  };
  Dense = Choose(2, {"coordinate", "array"}) == 1;
  Pattern = Choose(3, {"pattern", "real", "double", "integer",
                       "unsigned-integer"}) == 0;
  Kind = static_cast<Symmetry>(
      Choose(4, {"general", "symmetric", "skew-symmetric"}));
  if (Dense && Pattern)
    fail("an array cannot be a pattern");
}

bool MatrixReader::nextLine() {
  while (Parser.next())
    if (!Parser.isEmpty() && !Parser.cells()[0].text().starts_with('%'))
      return true;
  return false;
}

void MatrixReader::expectCells(size_t Count, std::string_view What) const {
  if (Parser.cells().size() != Count)
    fail(fmt::format("{} needs {} numbers, but this line has {}", What, Count,
                     Parser.cells().size()));
}

void MatrixReader::readSize() {
  if (!nextLine())
    fail("the file ends before the matrix's size");
  expectCells(Dense ? 2 : 3, "the matrix's size");
  const auto SizeAt = [&](size_t Position, int64_t Limit) {
    const std::string_view Text = Parser.cells()[Position].text();
    const int64_t Size = parseInteger(Text).value_or(-1);
    if (Size < 0 || Size > Limit)
      fail(fmt::format("{} is not a size up to the limit of {}", quote(Text),
                       Limit));
    return Size;
  };
  Height = static_cast<int32_t>(SizeAt(0, MaxRows));
  Width = static_cast<int32_t>(SizeAt(1, MaxRows));
  if (Kind != Symmetry::General && Height != Width)
    fail("a symmetric matrix must be square");
  const int64_t Side = Height;
  if (!Dense)
    Declared = SizeAt(2, INT64_MAX);
  else if (Kind == Symmetry::General)
    Declared = Side * Width;
  else
    Declared = Side * (Kind == Symmetry::Skew ? Side - 1 : Side + 1) / 2;
  DensePosition.Row = Kind == Symmetry::Skew ? 1 : 0;
}

void MatrixReader::checkCount(int64_t Count, std::string_view What) const {
  constexpr int64_t Free = 1 << 24, PerByte = 100;
  if (Count > Free && Count / PerByte > static_cast<int64_t>(file_size(File)))
    throw LimitError(fmt::format("{}: the size line gives {} {}; the limit is "
                                 "{}, or {} for each byte of the file",
                                 place(), Count, What, Free, PerByte));
}

int32_t MatrixReader::index(size_t Position, int32_t Limit) const {
  const std::string_view Text = Parser.cells()[Position].text();
  const int64_t Index = parseInteger(Text).value_or(0);
  if (Index < 1 || Index > Limit)
    fail(fmt::format("{} is not a {} from 1 to {}", quote(Text),
                     Position == 0 ? "row" : "column", Limit));
  return static_cast<int32_t>(Index - 1);
}

MatrixReader::Entry MatrixReader::nextPosition() {
  if (!Dense) {
    expectCells(Pattern ? 2 : 3, "an entry");
    return {index(0, Height), index(1, Width)};
  }
  expectCells(1, "an entry");
  // An array runs down each column, from the diagonal if it is symmetric.
  if (DensePosition.Row == Height) {
    const int32_t Column = ++DensePosition.Column;
    DensePosition.Row = Kind == Symmetry::General
                            ? 0
                            : Column + (Kind == Symmetry::Skew ? 1 : 0);
  }
  return {DensePosition.Row++, DensePosition.Column};
}

std::optional<MatrixReader::Entry> MatrixReader::next() {
  if (Mirror)
    return std::exchange(Mirror, std::nullopt);
  if (!nextLine()) {
    if (Seen != Declared)
      fail(fmt::format("the file ends after {} of its {} entries", Seen,
                       Declared));
    return std::nullopt;
  }
  if (++Seen > Declared)
    fail(fmt::format("there are more entries than the {} that the size line "
                     "gives",
                     Declared));
  Entry Result = nextPosition();
  if (!Pattern) {
    const std::string_view Text = Parser.cells().back().text();
    const auto Value = parseNumber(Text);
    if (!Value || Value->Decimal != Number::Mark::PointOrNone)
      fail(quote(Text) + " is not a number");
    Result.Value = Value->Value;
  }
  if (Kind != Symmetry::General && Result.Row != Result.Column) {
    (Result.Row > Result.Column ? Lower : Upper) = true;
    if (Lower && Upper)
      fail("a symmetric matrix lists only one side of its diagonal, but this "
           "has entries on both; if it lists them all, call it 'general'");
    Mirror = {Result.Column, Result.Row,
              Kind == Symmetry::Skew ? -Result.Value : Result.Value};
  }
  return Result;
}

namespace {

class MatrixRows final : public RowSource {
public:
  MatrixRows(const std::filesystem::path &Path, const std::string &Heading)
      : Reader(Path), Width(static_cast<size_t>(Reader.columns())) {
    Origin = Path;
    Headings = {Heading};
    if (Reader.columns() > MaxWidth || Reader.columns() == 0)
      throw LimitError(fmt::format("{}: a row has {} elements; it needs from 1 "
                                   "up to the limit of {}",
                                   Reader.place(), Reader.columns(), MaxWidth));
    Reader.checkCount(Reader.rows(), "rows");
    RowCount = Reader.rows();
    Cells.resize(1);
  }

  bool next() override {
    if (!std::exchange(Started, true))
      readEntries();
    if (Row == RowCount)
      return false;
    if (IsSparse)
      takeSparseRow();
    else
      takeDenseRow();
    ++Row;
    return true;
  }

  std::string place(size_t) const override {
    return fmt::format("{}: row {}", Origin, Row);
  }

private:
  void readEntries() {
    while (const auto Entry = Reader.next())
      if (Entry->Value != 0)
        Entries.append(*Entry);
    const auto Coordinates = [](const MatrixReader::Entry &Each) {
      return std::pair(Each.Row, Each.Column);
    };
    if (!std::ranges::is_sorted(Entries, {}, Coordinates))
      std::ranges::sort(Entries, {}, Coordinates);
    // A sparse row's offset takes the room of two numbers.
    IsSparse =
        Width > 2 && isMostlyZeros(Entries.size(),
                                   static_cast<size_t>(Reader.rows()) * Width);
  }

  bool rowGoesOn() const {
    return Position < Entries.size() && Entries[Position].Row == Row;
  }

  void takeDenseRow() {
    Values.assign(Width, 0);
    for (; rowGoesOn(); ++Position)
      Values[Entries[Position].Column] += Entries[Position].Value;
    Cells[0] = Cell::of(Values.data(), Width);
  }

  void takeSparseRow() {
    Columns.clear();
    Values.clear();
    for (; rowGoesOn(); ++Position) {
      if (Columns.empty() || Columns.back() != Entries[Position].Column) {
        Columns.push_back(Entries[Position].Column);
        Values.push_back(0);
      }
      Values.back() += Entries[Position].Value;
    }
    Current = {Columns, Values};
    Cells[0] = Cell::of(&Current, Width);
  }

  MatrixReader Reader;
  size_t Width;
  bool Started = false, IsSparse = false;
  Array<MatrixReader::Entry> Entries;
  size_t Position = 0;
  int64_t Row = 0;
  std::vector<int32_t> Columns;
  std::vector<double> Values;
  SparseCell Current;
};

} // namespace

Rows openMatrixMarket(const std::filesystem::path &Path,
                      const std::string &Heading) {
  return std::make_unique<MatrixRows>(Path, Heading);
}

} // namespace gnnc::data
