#include "importer/init/Summary.h"

#include "runtime/data/SparseRows.h"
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
  if (const data::SparseRows *Sparse = Field->Sparse.get()) {
    const int32_t *All = Sparse->Columns->begin(),
                  *Last = All + (*Sparse->Offsets)[Row + 1],
                  *Found = std::lower_bound(All + (*Sparse->Offsets)[Row], Last,
                                            Column);
    return Found != Last && *Found == Column
               ? (*Sparse->Values)[static_cast<size_t>(Found - All)]
               : 0;
  }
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
  Columns.clear();
  std::vector<double> Values;
  for (int64_t Column = 0; Column < Field->Width; ++Column) {
    Values.clear();
    for (size_t Row = 0; Row < static_cast<size_t>(Table->Rows); ++Row)
      if (const double Value = valueAt(Row, Column);
          std::isfinite(Value) &&
          (Splits.empty() || Splits[Row] == data::Split::Train))
        Values.push_back(Value);
    const auto Moment = [&](double Centre, int Power) {
      double Sum = 0;
      for (const double Value : Values)
        Sum += std::pow(Value - Centre, Power);
      return Values.empty() ? 0 : Sum / static_cast<double>(Values.size());
    };
    const double Mean = Moment(0, 1), Deviation = std::sqrt(Moment(Mean, 2));
    Columns.push_back(
        {Mean, Deviation,
         Deviation > 0 ? Moment(Mean, 3) / std::pow(Deviation, 3) : 0});
  }
}

Summary summarize(const data::Table &Table, const data::Field &Field) {
  Summary Result{&Table, &Field};
  Accumulator Values(Result);
  if (Field.Sparse)
    Values.add(0, false);
  for (const float Value : Field.Sparse ? *Field.Sparse->Values : *Field.Floats)
    Values.add(Value, std::isnan(Value));
  for (const int32_t Value : *Field.Categories)
    Values.add(Value, Value == data::NoCategory);
  for (const int64_t Value : *Field.Times)
    Values.add(static_cast<double>(Value), Value == data::NoTime);
  Values.finish();
  return Result;
}

} // namespace gnnc::importer
