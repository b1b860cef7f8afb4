#include "runtime/data/tables/DeclaredSplits.h"

#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/data/tables/Styles.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

/// In the format of the split's field, or in ISO 8601.
std::optional<int64_t> readBoundaryDate(const plan::Table &Set,
                                        const std::string &Text) {
  const plan::Field Time{Set.Origin.SplitTime, plan::FieldKind::Time};
  return CellRewriter(styleOf(Set.Origin, Time)).readTime(Text);
}

int64_t readBoundary(const plan::Table &Set, const Field &Time, const char *Key,
                     const std::string &Text) {
  if (Text.empty())
    return Never;
  const auto Date = readBoundaryDate(Set, Text), Integer = parseInteger(Text);

  if (const auto Value =
          Time.Dated || (Date && !hasTimes(Time)) ? Date : Integer)
    return *Value;
  throw Error(fmt::format(
      "the model gives '{}' `{} = {}`, but its field '{}' holds {}", Set.Name,
      Key, quote(Text), Time.Name,
      Time.Dated ? "dates; write one as \"2024-01-31\""
                 : "integers; write one, or give the field a `date_format`"));
}

void splitByDate(Table &Rows, const plan::Table &Set) {
  const plan::TableOrigin &Origin = Set.Origin;
  const Field &Time = Rows.field(Origin.SplitTime);
  const int64_t Test = readBoundary(Set, Time, "test_from", Origin.TestFrom),
                Validation =
                    readBoundary(Set, Time, "val_from", Origin.ValidationFrom);
  if (Validation != Never && Validation > Test)
    throw Error(fmt::format(
        "the model gives '{}' a `val_from` that is after its `test_from`",
        Rows.Name));
  Array<Split> Splits(Rows.Rows);
  std::ranges::transform(*Time.Times, Splits.begin(), [&](int64_t At) {
    if (At < std::min(Validation, Test))
      return At == NoTime ? Split::None : Split::Train;
    return At < Test ? Split::Validation : Split::Test;
  });
  Rows.Splits = std::move(Splits);
}

/// The setting that fills each part, or nothing.
std::array<std::string, 3> describeParts(const plan::TableOrigin &Origin) {
  std::array<std::string, 3> Parts;
  for (size_t I = 0; I < Parts.size(); ++I)
    if (!Origin.SplitValues.at(I).empty())
      Parts.at(I) = fmt::format("`{} = {}`", plan::SplitNames.at(I),
                                listNames(Origin.SplitValues.at(I)));
  if (!Origin.ValidationFrom.empty())
    Parts[1] = "`val_from = " + quote(Origin.ValidationFrom) + "`";
  if (!Origin.TestFrom.empty())
    Parts[2] = "`test_from = " + quote(Origin.TestFrom) + "`";
  return Parts;
}

void reportSplit(const Dataset &Data, const Table &Rows,
                 const plan::TableOrigin &Origin) {
  const bool ByDate = !Origin.SplitTime.empty();
  const std::string Column =
      quote(ByDate ? Origin.SplitTime : headingOf(Origin, "split"));
  const auto Count = [&](Split Part) {
    return countValue(Data, Rows, Rows.Splits->span(), Part);
  };
  if (!hasSplit(Data, Rows))
    throw Error(fmt::format("no row of '{}' has a value in the column {} that "
                            "the model lists for `train`, `val` or `test`",
                            Rows.Name, Column));
  if (const auto Left = Count(Split::None))
    note(fmt::format("{} of the {} rows of '{}' are in no split, because their "
                     "{} is empty{}",
                     Left, wholeRows(Rows), Rows.Name, Column,
                     Origin.SplitValues[0].empty() ? "" : " or not listed"));
  const std::array<std::string, 3> Parts = describeParts(Origin);
  for (size_t I = 0; I < Parts.size(); ++I)
    if (!Parts.at(I).empty() && Count(static_cast<Split>(I + 1)) == 0)
      warn(fmt::format("{} selects no row of '{}' by its {}", Parts.at(I),
                       Rows.Name, Column));
}

} // namespace

bool splitsAtDates(const plan::Table &Set) {
  return readBoundaryDate(Set, Set.Origin.ValidationFrom) ||
         readBoundaryDate(Set, Set.Origin.TestFrom);
}

void applyDeclaredSplits(Dataset &Data, const plan::Model &Model,
                         const LoadOptions &Options) {
  for (size_t I = 0; I < Data.Tables.size(); ++I) {
    const plan::Table &Set = Model.Tables[I];
    Table &Rows = Data.Tables[I];
    const bool ByDate = !Set.Origin.SplitTime.empty();
    if (ByDate && readsSplit(Set, Options) && !hasSplit(Data, Rows))
      splitByDate(Rows, Set);
    // An export that is only predicted on need not fill the parts.
    if ((ByDate || listsSplitValues(Set.Origin)) && wholeRows(Rows) > 0 &&
        !Options.NeedSplit.empty())
      reportSplit(Data, Rows, Set.Origin);
  }
}

} // namespace gnnc::data
