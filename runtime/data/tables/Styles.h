// Turns cells from the spelling that a `data` block gives into the usual one.

#ifndef GNNC_RUNTIME_DATA_TABLES_STYLES_H
#define GNNC_RUNTIME_DATA_TABLES_STYLES_H

#include "runtime/abi/Model.h"
#include "runtime/data/formats/Rows.h"

namespace gnnc::data {

/// The `date_format` of numbers that count time from a fixed day.
struct CountedTime {
  std::string_view Format;
  double Microseconds;
  /// The count at the start of 1970.
  int64_t Epoch = 0;
};
inline constexpr std::array<CountedTime, 5> CountedTimes{
    {{"%s", 1e6},
     {"milliseconds", 1e3},
     {"microseconds", 1},
     {"nanoseconds", 1e-3},
     {"excel", 86'400e6, 25'569}}};

/// The set's style with the field's own on top. Only a time has a date format.
plan::CellStyle styleOf(const plan::TableOrigin &Origin,
                        const plan::Field &Declared);

/// A foreign key's style on top of that of the set whose table it reads.
plan::CellStyle styleOfForeignKey(const plan::TableOrigin &Edges,
                                  const plan::TableOrigin &Owner);

/// "12" for "12.0", which is how pandas saves the integers of a column that has
/// empty cells.
inline std::string_view withoutZeroFraction(std::string_view Text) {
  const bool IsWhole = Text.size() > 2 && Text.ends_with(".0") &&
                       Text.find_first_not_of("-0123456789") == Text.size() - 2;
  return Text.substr(0, Text.size() - (IsWhole ? 2 : 0));
}

/// Whether the `data` block says which values make a split.
inline bool listsSplitValues(const plan::TableOrigin &Origin) {
  return Origin.SplitValues != decltype(Origin.SplitValues)();
}

/// Rewrites the cells of one column. A result may view the rewriter.
class CellRewriter {
public:
  /// A cell of text holds a list if `ListWidth` is over 1.
  explicit CellRewriter(plan::CellStyle Given = {}, size_t ListWidth = 1);

  /// For one of the `Columns` columns of a field.
  static CellRewriter ofField(const plan::TableOrigin &Origin,
                              const plan::Field &Declared, size_t Columns);
  /// For the column that holds a split.
  static CellRewriter ofSplit(const plan::TableOrigin &Origin);
  static CellRewriter ofForeignKey(const plan::TableOrigin &Origin,
                                   bool KeepsFractions = false);

  bool changesCells() const {
    return !Style.Missing.empty() || !Style.DateFormat.empty() ||
           !Parts.empty() || HoldsIds;
  }

  /// The cell of `Table` in `Column`. Throws an Error if it is in neither the
  /// date format nor ISO 8601.
  Cell rewrite(const RowSource &Table, size_t Column);

  /// A time in the date format, or else in ISO 8601.
  std::optional<int64_t> readTime(std::string_view Text) const;

  /// Whether one of these is a marker.
  bool marksAny(std::span<const float> Values) const;
  bool marksAny(std::span<const int64_t> Instants) const;

private:
  bool isMarker(std::string_view Text) const;
  bool isMarker(double Value) const;
  Cell rewriteList(const Cell &Value);
  Cell rewriteSplit(std::string_view Text) const;

  plan::CellStyle Style;
  size_t ListWidth;
  /// The markers that are numbers or times, which match in any spelling.
  std::vector<double> Numbers;
  std::vector<int64_t> Times;
  /// The split of each listed value, and that of the others.
  std::map<std::string, std::string_view, std::less<>> Parts;
  std::string_view OtherPart;
  bool HoldsIds = false;
  std::string Scratch;
  std::vector<double> List;
  SparseCell Entries;
  int64_t Instant = 0;
};

} // namespace gnnc::data

#endif
