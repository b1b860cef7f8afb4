#include "runtime/data/tables/FieldReader.h"

#include "runtime/data/Encoding.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <cmath>
#include <cstring>

namespace gnnc::data {

void DecimalMarks::record(std::string_view Text, const Number &Value,
                          int64_t Row, size_t Column) {
  if (Value.Decimal == Number::Mark::PointOrNone) {
    Point = Text;
    return;
  }
  SureComma |= Value.Decimal == Number::Mark::Comma;
  if (!FirstComma)
    FirstComma = CellFault{Row, Column};
}

void DecimalMarks::share(Channel &Peers) {
  SureComma = onAnyRank(Peers, SureComma);
  for (const std::string &Theirs : Peers.gatherBytes(Point))
    if (Point.empty())
      Point = Theirs;
}

void DecimalMarks::check(const RowSource &Table) const {
  if (!FirstComma || (Point.empty() && (SureComma || Table.DecimalCommas)))
    return;
  throw CellFault{FirstComma->Row, FirstComma->Column,
                  (Point.empty()
                       ? "has a comma that could mark decimals or thousands"
                       : "has a comma, but " + quote(Point) +
                             " in the same table has a point") +
                      "; write numbers with a decimal point and no thousands "
                      "separators"};
}

void FieldReader::refuse(int64_t Row, size_t Column,
                         const std::string &Message) const {
  throw CellFault{Row, Column,
                  fmt::format("{}; the model declares `{}`", Message,
                              describe(In.Declared))};
}

void FieldReader::allowEmpty(int64_t Row, size_t Column) const {
  if (In.Declared.Fill || In.Declared.Label || In.Declared.FillsWithMean ||
      holdsText(In.Declared))
    return;
  const Cell &Value = In.Table.Cells[Column];
  // Empty cells get a category of their own.
  plan::Field Wider = In.Declared;
  const std::string Fill = Wider.Kind == plan::FieldKind::Category
                               ? std::to_string(Wider.Categories++)
                               : "mean";
  throw CellFault{
      Row, Column,
      fmt::format("{}, but `{}` is a feature with no fill value; put a value "
                  "here, or declare `{} = {}`",
                  Value.empty() ? "is empty" : "holds a missing value (NaN)",
                  In.Declared.Name, describe(Wider), Fill)};
}

float FieldReader::toFloat(double Value, int64_t Row, size_t Column) const {
  const auto Narrow = static_cast<float>(Value);
  if (std::isfinite(Narrow) || std::isinf(Value))
    return Narrow;
  if (!std::isnan(Value))
    refuse(Row, Column, "is too large for a 32-bit float");
  allowEmpty(Row, Column);
  return keepsEmptyCells(In.Declared)
             ? Narrow
             : static_cast<float>(In.Declared.Fill.value_or(Value));
}

namespace {

class FloatReader final : public FieldReader {
public:
  explicit FloatReader(FieldInput Input)
      : FieldReader(std::move(Input)),
        Width(static_cast<size_t>(widthOf(In.Declared))),
        PerCell(Width / In.Columns.size()) {
    Values.reserve(Width);
  }

  void read(int64_t Row) override {
    // The stated size is trusted only once a row has had the right width.
    if (Row == 1 && In.Table.RowCount)
      reserveAll(*In.Table.RowCount);
    float *Out = Values.extend(Width);
    for (const size_t Column : In.Columns) {
      readCell({Row, Column}, {Out, PerCell});
      Out += PerCell;
    }
  }

  Field finish() override {
    if (!Rest.empty())
      Rest.resize(Values.size());
    return {.Name = In.Declared.Name,
            .Width = static_cast<int64_t>(Width),
            .Floats = std::move(Values),
            .Rest = std::move(Rest),
            .KeepsDigits = In.Declared.KeepsDigits};
  }

private:
  struct Position {
    int64_t Row;
    size_t Column;
  };

  void reserveAll(size_t Rows) {
    try {
      Values.reserve(Rows * Width);
    } catch (const Error &Failure) {
      throw Error(fmt::format("{}: {} rows of `{}` do not fit: {}",
                              In.Table.Origin, Rows, describe(In.Declared),
                              Failure.what()));
    }
  }

  /// `Rounded` is among the values, and was read as `Exact`.
  void keepDigits(const float &Rounded, long double Exact) {
    if (std::isnan(Exact) && !std::isnan(Rounded) && In.Declared.KeepsDigits)
      Exact = In.Declared.Fill.value_or(NAN);
    keepRest(In.Declared, Rest, &Rounded - Values.data(), Exact);
  }

  void readCell(Position At, std::span<float> Out) {
    const Cell &Value = In.Table.Cells[At.Column];
    if (!Value.isText() && !Value.empty()) {
      copyNumbers(Value, At, Out);
      return;
    }
    const auto Single = parseNumber(Value.text());
    if (Single && (Out.size() == 1 || std::isnan(Single->Value))) {
      In.Marks.see(Value.text(), *Single, At.Row, At.Column);
      std::ranges::fill(Out, toFloat(Single->Value, At.Row, At.Column));
      const bool IsLarge = std::abs(Out[0]) >= FirstLarge;
      if (!IsLarge && !In.Declared.KeepsDigits)
        return;
      const auto Whole =
          IsLarge ? parseInteger(trimmed(Value.text())) : std::nullopt;
      for (const float &Each : Out)
        keepDigits(Each,
                   Whole ? static_cast<long double>(*Whole) : Single->Value);
      return;
    }
    readList(Value.text(), At);
    copyNumbers(Cell::of(List.data(), List.size()), At, Out);
  }

  void readList(std::string_view Text, Position At) {
    const bool Spaced = Text.find_first_of(" ;") != std::string_view::npos;
    const auto FitsWith = [&](bool DecimalCommas) {
      return parseList(Text, DecimalCommas, List) && List.size() == PerCell;
    };
    if (FitsWith(false) || (PerCell > 1 && Spaced && FitsWith(true)))
      return;
    const bool IsList = parseList(Text, false, List);
    if (PerCell == 1 && !(IsList && Text.starts_with('[')))
      refuse(At.Row, At.Column,
             IsList ? "is not one number: it is a list, or has thousands "
                      "separators"
                    : "is not a number");
    if (!IsList)
      refuse(At.Row, At.Column, "is not a list of numbers");
  }

  void copyNumbers(const Cell &Value, Position At, std::span<float> Out) {
    if (Value.Kind == Cell::Type::Instant)
      refuse(At.Row, At.Column, "is a time, not a number");
    if (Value.Size != Out.size())
      refuse(At.Row, At.Column,
             fmt::format("has {} number{}, not {}", Value.Size,
                         Value.Size == 1 ? "" : "s", Out.size()));
    // The common case runs without a branch, so that it vectorises.
    if (Value.Kind == Cell::Type::Floats)
      std::memcpy(Out.data(), Value.Data, Out.size_bytes());
    else
      for (size_t I = 0; I < Out.size(); ++I)
        Out[I] = static_cast<float>(Value.number(I));
    unsigned Unusual =
        In.Declared.KeepsDigits && Value.Kind != Cell::Type::Floats ? 1 : 0;
    for (const float Copied : Out)
      Unusual |= std::abs(Copied) < FirstLarge ? 0U : 1U;
    for (size_t I = 0; Unusual != 0 && I < Out.size(); ++I) {
      Out[I] = toFloat(Value.number(I), At.Row, At.Column);
      keepDigits(Out[I], Value.Kind == Cell::Type::Integers
                             ? static_cast<long double>(
                                   static_cast<const int64_t *>(Value.Data)[I])
                             : Value.number(I));
    }
  }

  size_t Width, PerCell;
  Array<float> Values;
  Array<double> Rest;
  std::vector<double> List;
};

class TimeReader final : public FieldReader {
public:
  using FieldReader::FieldReader;

  void read(int64_t Row) override {
    const size_t Column = In.Columns.front();
    const Cell &Value = In.Table.Cells[Column];
    if (Value.Size == 1 && !Value.isText() &&
        Value.Kind != Cell::Type::Floats && Value.Kind != Cell::Type::Doubles) {
      add(Value.integer(), Value.Kind == Cell::Type::Instant, Row);
      return;
    }
    const std::string_view Text = cellText(Value, Scratch).value_or("[]");
    if (const auto Integer = parseInteger(Text)) {
      add(*Integer, false, Row);
    } else if (const auto Instant = parseInstant(Text)) {
      add(*Instant, true, Row);
    } else if (isMissing(Text)) {
      Values.append(NoTime);
    } else {
      refuse(Row, Column,
             "is not an integer or an ISO 8601 time such as 2024-01-31 or "
             "2024-01-31T09:30:00Z; `date_format` in the `data` block reads "
             "other spellings");
    }
  }

  void share(Channel &Peers, const Table &Rows) override {
    const bool AnyDates = onAnyRank(Peers, Dated == true);
    if (AnyDates && Dated == false)
      Clash = std::ranges::find_if(
                  Values, [](int64_t Time) { return Time != NoTime; }) -
              Values.begin();
    Dated = AnyDates;
  }

  Field finish() override {
    if (Clash)
      refuse(*Clash, In.Columns.front(),
             "is an integer, but other rows hold dates");
    return {.Name = In.Declared.Name,
            .Kind = plan::FieldKind::Time,
            .Times = std::move(Values),
            .Dated = Dated.value_or(false)};
  }

private:
  void add(int64_t Time, bool IsDate, int64_t Row) {
    if (Dated == !IsDate)
      refuse(Row, In.Columns.front(),
             IsDate ? "is a date, but the rows above hold integers"
                    : "is an integer, but the rows above hold dates");
    Dated = IsDate;
    Values.append(Time);
  }

  Array<int64_t> Values;
  std::optional<bool> Dated;
  /// A row with an integer, if another part has dates.
  std::optional<int64_t> Clash;
  std::string Scratch;
};

} // namespace

std::unique_ptr<FieldReader> makeFieldReader(FieldInput Input) {
  if (Input.Declared.Kind == plan::FieldKind::Float &&
      !holdsText(Input.Declared))
    return keepingSparse(Input, std::make_unique<FloatReader>(Input));
  if (Input.Declared.Kind == plan::FieldKind::Time)
    return std::make_unique<TimeReader>(std::move(Input));
  return makeCategoryReader(std::move(Input));
}

std::vector<size_t> findFieldColumns(const RowSource &Table,
                                     const plan::Field &Declared,
                                     const std::string &Name,
                                     const std::string &Heading) {
  const auto Width =
      holdsText(Declared) ? 1 : static_cast<size_t>(widthOf(Declared));
  std::vector<size_t> Numbered;
  if (Declared.Kind == plan::FieldKind::Float && !holdsText(Declared))
    Numbered = findNumberedColumns(Table, Name);
  const auto Whole = findColumn(Table, Name);
  if (Whole && Width > 1 && Numbered.size() >= Width)
    throw Error(
        fmt::format("{0}: `{1}` could be the column '{2}' or the "
                    "columns '{2}_0' to '{2}_{3}'; remove or rename one",
                    Table.Origin, describe(Declared), Heading, Width - 1));
  if (Whole)
    return {*Whole};
  if (Numbered.size() > Width)
    throw Error(fmt::format(
        "{0}: there are {1} columns from '{2}_0' on, but the "
        "model declares `{3}`; declare `float[{1}]`, or "
        "rename or remove the rest",
        Table.Origin, Numbered.size(), Heading, describe(Declared)));
  if (Numbered.size() == Width)
    return Numbered;
  std::string Lack = fmt::format("'{}'", Heading);
  if (!Numbered.empty())
    Lack = fmt::format("'{}_{}'", Heading, Numbered.size());
  else if (Width > 1)
    Lack += fmt::format(" or '{0}_0' to '{0}_{1}'", Heading, Width - 1);
  throw Error(fmt::format("{}: there is no column {}, but the model declares "
                          "`{}`; the columns are {}",
                          Table.Origin, Lack, describe(Declared),
                          listNames(Table.fileHeadings())));
}

std::optional<Split> parseSplit(std::string_view Text) {
  static constexpr std::pair<std::string_view, Split> Spellings[] = {
      {"train", Split::Train},
      {"val", Split::Validation},
      {"test", Split::Test},
      {"valid", Split::Validation},
      {"validation", Split::Validation}};
  for (const auto &[Spelling, Meaning] : Spellings)
    if (equalsIgnoringCase(Text, Spelling))
      return Meaning;
  if (isMissing(Text))
    return Split::None;
  return trimmed(Text) == Text ? std::nullopt : parseSplit(trimmed(Text));
}

} // namespace gnnc::data
