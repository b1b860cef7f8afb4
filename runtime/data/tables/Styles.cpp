#include "runtime/data/tables/Styles.h"

#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Source.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>

namespace gnnc::data {

plan::CellStyle styleOf(const plan::TableOrigin &Origin,
                        const plan::Field &Declared) {
  plan::CellStyle Style = Origin.Style;
  if (const auto Own = Origin.FieldStyles.find(Declared.Name);
      Own != Origin.FieldStyles.end()) {
    std::ranges::copy(Own->second.Missing, std::back_inserter(Style.Missing));
    if (!Own->second.DateFormat.empty())
      Style.DateFormat = Own->second.DateFormat;
  }
  if (Declared.Kind != plan::FieldKind::Time)
    Style.DateFormat.clear();
  return Style;
}

CellRewriter::CellRewriter(plan::CellStyle Given) : Style(std::move(Given)) {
  for (const std::string &Marker : Style.Missing)
    if (const auto Value = parseNumber(Marker); Value && !isMissing(Marker))
      Numbers.push_back(Value->Value);
}

CellRewriter CellRewriter::ofSplit(const plan::TableOrigin &Origin) {
  CellRewriter Result({Origin.Style.Missing});
  for (size_t I = 0; I < plan::SplitNames.size(); ++I)
    for (const std::string &Value : Origin.SplitValues.at(I))
      Result.Parts[Value] = plan::SplitNames.at(I);
  if (Origin.SplitValues[0].empty())
    Result.OtherPart = plan::SplitNames[0];
  return Result;
}

CellRewriter CellRewriter::ofForeignKey(const plan::TableOrigin &Origin) {
  CellRewriter Result({Origin.Style.Missing});
  Result.HoldsIds = true;
  return Result;
}

bool CellRewriter::isMarker(std::string_view Text) const {
  if (std::ranges::count(Style.Missing, Text) > 0)
    return true;
  const auto Value = Numbers.empty() ? std::nullopt : parseNumber(Text);
  return Value && std::ranges::count(Numbers, Value->Value) > 0;
}

std::optional<int64_t> CellRewriter::readDate(std::string_view Text) const {
  const auto *Unit = std::ranges::find(
      CountedTimes, std::string_view(Style.DateFormat), &CountedTime::Format);
  if (Unit == CountedTimes.end())
    return parseInstant(Text, Style.DateFormat);
  const auto Whole = parseInteger(Text);
  const auto Real = parseNumber(Text);
  if (!Real)
    return std::nullopt;
  // It has the 64 bits that a long count needs.
  const long double Count =
      Whole ? static_cast<long double>(*Whole) : Real->Value;
  const long double Time = (Count - Unit->Epoch) * Unit->Microseconds;
  if (!(std::abs(Time) < 0x1p62))
    return std::nullopt;
  return std::llround(Time);
}

Cell CellRewriter::rewrite(const RowSource &Table, size_t Column) {
  const Cell &Value = Table.Cells[Column];
  if (!changesCells() || Value.Kind == Cell::Type::Instant)
    return Value;
  const auto Text = cellText(Value, Scratch);
  if (!Text || Text->empty())
    return Value;
  if (isMarker(*Text))
    return {};
  if (HoldsIds && Value.isText())
    return Cell::of(withoutZeroFraction(*Text));
  if (!Parts.empty()) {
    const auto Whole = parseInteger(*Text);
    auto Found = Parts.find(*Text);
    if (Found == Parts.end() && Whole)
      Found = Parts.find(std::to_string(*Whole));
    if (Found != Parts.end())
      return Cell::of(Found->second);
    return isMissing(*Text) ? Cell{} : Cell::of(OtherPart);
  }
  if (Style.DateFormat.empty() || isMissing(*Text))
    return Value;
  auto Time = readDate(*Text);
  Time = Time ? Time : parseInstant(*Text);
  if (!Time)
    throw Error(describeHere(
        Table, {0, Column,
                "does not fit the date format " + quote(Style.DateFormat)}));
  return Cell::instant(&(Instant = *Time));
}

} // namespace gnnc::data
