#include "importer/init/Summary.h"

#include "runtime/data/tables/DateColumns.h"

#include <cmath>
#include <unordered_set>

namespace gnnc::importer {
namespace {

class Accumulator {
public:
  explicit Accumulator(Summary &Result) : Result(Result) {}

  void add(double Value, bool Missing) {
    Result.Missing += Missing ? 1 : 0;
    Result.Infinite |= std::isinf(Value);
    if (Missing || std::isinf(Value))
      return;
    if (Result.Present == 0)
      First = Result.Least = Result.Most = Value;
    Result.CountsRows &= Value == First + static_cast<double>(Result.Present++);
    Result.Whole = Result.Whole && Value == std::trunc(Value);
    Result.Least = std::min(Result.Least, Value);
    Result.Most = std::max(Result.Most, Value);
    if (Seen.size() <= Summary::MostDistinct &&
        (Seen.empty() || Value != Previous))
      Seen.insert(Value);
    Previous = Value;
  }

  void finish() { Result.Distinct = Seen.size(); }

private:
  Summary &Result;
  double First = 0, Previous = 0;
  std::unordered_set<double> Seen;
};

} // namespace

bool Summary::canBeTime() const {
  return Present > 0 && Whole && !Infinite && !hasNames() && Field->Width == 1;
}

bool Summary::holdsTimes() const {
  return Field->Dated ||
         (canBeTime() && (data::isTimeName(Field->Name) ||
                          (data::plainName(Field->Name).ends_with("time") &&
                           data::isEpochTime(Most))));
}

std::string Summary::flaw() const {
  // With a few rows, a real field can look like either of these.
  constexpr int64_t ManyRows = 20;
  if (holdsTimes())
    return "dates";
  if (Infinite)
    return "has infinite values";
  if (Present == 0)
    return "empty";
  if (Distinct == 1)
    return "the same in every row";
  if (Present >= ManyRows && hasNames() &&
      std::ssize(Field->CategoryNames) * 2 > Present)
    return "mostly different texts";
  if (Present >= ManyRows && CountsRows && Whole && Field->Width == 1)
    return "counts the rows";
  return "";
}

double Summary::valueAt(size_t Row, int64_t Column) const {
  if (Field->Kind == plan::FieldKind::Float)
    return (*Field->Floats)[(Row * static_cast<size_t>(Field->Width)) +
                            static_cast<size_t>(Column)];
  const bool IsTime = Field->Kind == plan::FieldKind::Time;
  const int64_t Value =
      IsTime ? (*Field->Times)[Row] : (*Field->Categories)[Row];
  return Value == (IsTime ? data::NoTime : data::NoCategory)
             ? NAN
             : static_cast<double>(Value);
}

void Summary::measure(std::span<const data::Split> Splits) {
  double Count = 0, Squares = 0;
  Mean = 0;
  for (size_t Row = 0; Row < static_cast<size_t>(Table->Rows); ++Row) {
    if (!Splits.empty() && Splits[Row] != data::Split::Train)
      continue;
    for (int64_t Column = 0; Column < Field->Width; ++Column) {
      const double Value = valueAt(Row, Column), Step = Value - Mean;
      if (!std::isfinite(Value))
        continue;
      Mean += Step / ++Count;
      Squares += Step * (Value - Mean);
    }
  }
  Deviation = std::sqrt(Squares / std::max(Count, 1.0));
}

Summary summarize(const data::Table &Table, const data::Field &Field) {
  Summary Result{&Table, &Field};
  Accumulator Values(Result);
  for (const float Value : *Field.Floats)
    Values.add(Value, std::isnan(Value));
  for (const int32_t Value : *Field.Categories)
    Values.add(Value, Value == data::NoCategory);
  for (const int64_t Value : *Field.Times)
    Values.add(static_cast<double>(Value), Value == data::NoTime);
  Values.finish();
  return Result;
}

} // namespace gnnc::importer
