#include "runtime/data/tables/Styles.h"

#include "runtime/data/Encoding.h"
#include "runtime/data/Schema.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/FieldReader.h"
#include "runtime/data/tables/Source.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>

namespace gnnc::data {

static plan::CellStyle combineStyles(plan::CellStyle Style,
                                     const plan::CellStyle &Own) {
  std::ranges::copy(Own.Missing, std::back_inserter(Style.Missing));
  if (!Own.DateFormat.empty())
    Style.DateFormat = Own.DateFormat;
  return Style;
}

plan::CellStyle styleOfForeignKey(const plan::TableOrigin &Edges,
                                  const plan::TableOrigin &Owner) {
  return combineStyles(Owner.Style, Edges.Style);
}

plan::CellStyle styleOf(const plan::TableOrigin &Origin,
                        const plan::Field &Declared) {
  plan::CellStyle Style = Origin.Style;
  if (const auto Own = Origin.FieldStyles.find(Declared.Name);
      Own != Origin.FieldStyles.end())
    Style = combineStyles(std::move(Style), Own->second);
  if (Declared.Kind != plan::FieldKind::Time)
    Style.DateFormat.clear();
  return Style;
}

CellRewriter::CellRewriter(plan::CellStyle Given, size_t ListWidth)
    : Style(std::move(Given)), ListWidth(ListWidth) {
  for (const std::string &Marker : Style.Missing) {
    if (const auto Value = parseNumber(Marker); Value && !isMissing(Marker))
      Numbers.push_back(Value->Value);
    if (const auto Time = readTime(Marker))
      Times.push_back(*Time);
  }
}

CellRewriter CellRewriter::ofField(const plan::TableOrigin &Origin,
                                   const plan::Field &Declared,
                                   size_t Columns) {
  const bool InOneCell = Columns == 1 && !holdsText(Declared);
  return CellRewriter(styleOf(Origin, Declared),
                      InOneCell ? static_cast<size_t>(widthOf(Declared)) : 1);
}

/// One text for all spellings of a whole number or of a time.
static std::string usualSpelling(std::string_view Text) {
  const auto Whole = parseInteger(Text);
  const auto Value = Whole ? Whole : parseInstant(Text);
  return Value ? std::to_string(*Value) : std::string(Text);
}

CellRewriter CellRewriter::ofSplit(const plan::TableOrigin &Origin) {
  CellRewriter Result({Origin.Style.Missing});
  for (size_t I = 0; I < plan::SplitNames.size(); ++I) {
    for (const std::string &Value : Origin.SplitValues.at(I)) {
      Result.Parts[Value] = plan::SplitNames.at(I);
      Result.Parts.emplace(usualSpelling(Value), plan::SplitNames.at(I));
    }
  }
  if (Origin.SplitValues[0].empty())
    Result.OtherPart = plan::SplitNames[0];
  return Result;
}

CellRewriter CellRewriter::ofForeignKey(const plan::TableOrigin &Origin,
                                        bool KeepsFractions) {
  CellRewriter Result({Origin.Style.Missing});
  Result.HoldsIds = !KeepsFractions;
  return Result;
}

bool CellRewriter::isMarker(std::string_view Text) const {
  if (std::ranges::count(Style.Missing, Text) > 0)
    return true;
  const auto Value = Numbers.empty() ? std::nullopt : parseNumber(Text);
  if (Value && std::ranges::count(Numbers, Value->Value) > 0)
    return true;
  const auto Time = Times.empty() ? std::nullopt : parseInstant(Text);
  return Time && marksAny({&*Time, 1});
}

// The number may have been rounded to 32 bits.
bool CellRewriter::isMarker(double Value) const {
  return std::ranges::any_of(Numbers, [&](double Marker) {
    return Value == Marker || Value == static_cast<float>(Marker);
  });
}

bool CellRewriter::marksAny(std::span<const float> Values) const {
  return !Numbers.empty() && std::ranges::any_of(Values, [&](double Value) {
    return isMarker(Value);
  });
}

bool CellRewriter::marksAny(std::span<const int64_t> Instants) const {
  return std::ranges::any_of(Times, [&](int64_t Marker) {
    return std::ranges::count(Instants, Marker) > 0;
  });
}

static std::optional<int64_t> readCountedTime(std::string_view Text,
                                              const CountedTime &Unit) {
  // From the year 0 to 9999, so that a count in a smaller unit is refused.
  constexpr long double First = -62'167'219'200e6L, End = 253'402'300'800e6L;
  const auto Whole = parseInteger(Text);
  const auto Real = parseNumber(Text);
  if (!Real || Real->Decimal == Number::Mark::CommaOrThousands ||
      std::ranges::none_of(Text, isDigit))
    return std::nullopt;
  // It has the 64 bits that a long count needs.
  const long double Count =
      Whole ? static_cast<long double>(*Whole) : Real->Value;
  const long double Time = (Count - Unit.Epoch) * Unit.Microseconds;
  if (Time >= First && Time < End)
    return std::llround(Time);
  return std::nullopt;
}

std::optional<int64_t> CellRewriter::readTime(std::string_view Text) const {
  const auto *Unit = std::ranges::find(
      CountedTimes, std::string_view(Style.DateFormat), &CountedTime::Format);
  std::optional<int64_t> Time;
  if (Unit != CountedTimes.end())
    Time = readCountedTime(Text, *Unit);
  else if (!Style.DateFormat.empty())
    Time = parseInstant(Text, Style.DateFormat);
  return Time ? Time : parseInstant(Text);
}

Cell CellRewriter::rewriteList(const Cell &Value) {
  if (Numbers.empty())
    return Value;
  const bool StaysSparse = Value.Kind == Cell::Type::Sparse && !isMarker(0.0);
  if (StaysSparse) {
    List.assign(Value.sparse().Values.begin(), Value.sparse().Values.end());
  } else if (Value.isText()) {
    const auto FitsWith = [&](bool DecimalCommas) {
      return parseList(Value.text(), DecimalCommas, List) &&
             List.size() == ListWidth;
    };
    if (!FitsWith(false) && !FitsWith(true))
      return Value;
  } else {
    List.resize(Value.Size);
    for (size_t I = 0; I < List.size(); ++I)
      List[I] = Value.number(I);
  }
  const auto IsMarker = [&](double Each) { return isMarker(Each); };
  if (std::ranges::none_of(List, IsMarker))
    return Value;
  std::ranges::replace_if(List, IsMarker, NAN);
  if (!StaysSparse)
    return Cell::of(List.data(), List.size());
  Entries = {Value.sparse().Columns, List};
  return Cell::of(&Entries, Value.Size);
}

Cell CellRewriter::rewriteSplit(std::string_view Text) const {
  auto Found = Parts.find(Text);
  if (Found == Parts.end())
    Found = Parts.find(usualSpelling(Text));
  if (Found != Parts.end())
    return Cell::of(Found->second);
  // A row that says "test" is never taken for training.
  return Cell::of(parseSplit(Text) ? Text : OtherPart);
}

Cell CellRewriter::rewrite(const RowSource &Table, size_t Column) {
  const Cell &Value = Table.Cells[Column];
  if (!changesCells() || Value.empty())
    return Value;
  const bool IsInstant = Value.Kind == Cell::Type::Instant;
  const auto Text = cellText(Value, Scratch);
  if (!Text)
    return rewriteList(Value);
  if (IsInstant ? std::ranges::count(Times, Value.integer()) > 0
                : isMarker(*Text))
    return {};
  if (!Parts.empty())
    return rewriteSplit(*Text);
  if (Value.isText() && ListWidth > 1)
    return rewriteList(Value);
  if (Value.isText() && HoldsIds)
    return Cell::of(withoutZeroFraction(*Text));
  if (IsInstant || Style.DateFormat.empty() || isMissing(*Text))
    return Value;
  const auto Time = readTime(*Text);
  if (!Time)
    throw Error(describeHere(
        Table, {0, Column,
                "does not fit the date format " + quote(Style.DateFormat)}));
  Instant = *Time;
  return marksAny({&Instant, 1}) ? Cell{} : Cell::instant(&Instant);
}

} // namespace gnnc::data
