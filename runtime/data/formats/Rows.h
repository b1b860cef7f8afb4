// What every file format is reduced to: rows of cells under headings.

#ifndef GNNC_RUNTIME_DATA_FORMATS_ROWS_H
#define GNNC_RUNTIME_DATA_FORMATS_ROWS_H

#include <cstdint>
#include <memory>
#include <optional>
#include <set>
#include <span>
#include <string>
#include <string_view>
#include <vector>

namespace gnnc::data {

/// The numbers of one row that are not zero, in the order of their columns.
struct SparseCell {
  std::span<const int32_t> Columns;
  std::span<const double> Values;

  double at(size_t Column) const;
};

/// Only a dense field can be used in place, so a sparse one must save a lot.
constexpr bool isMostlyZeros(size_t NonZeros, size_t Numbers) {
  return NonZeros * 16 < Numbers;
}

/// A view of text, or of the numbers that a binary format holds for one row.
struct Cell {
  enum class Type : uint8_t {
    Text,
    Floats,
    Doubles,
    Integers,
    /// One i64 of microseconds since 1970.
    Instant,
    /// One SparseCell. `Size` counts its zeros too.
    Sparse,
  };

  const void *Data = nullptr;
  size_t Size = 0;
  Type Kind = Type::Text;

  static Cell of(std::string_view Text) { return {Text.data(), Text.size()}; }
  static Cell of(const float *Values, size_t Count = 1) {
    return {Values, Count, Type::Floats};
  }
  static Cell of(const double *Values, size_t Count = 1) {
    return {Values, Count, Type::Doubles};
  }
  static Cell of(const int64_t *Values, size_t Count = 1) {
    return {Values, Count, Type::Integers};
  }
  static Cell of(const SparseCell *Values, size_t Width) {
    return {Values, Width, Type::Sparse};
  }
  static Cell instant(const int64_t *Value) {
    return {Value, 1, Type::Instant};
  }

  bool empty() const { return Size == 0; }
  bool isText() const { return Kind == Type::Text; }
  std::string_view text() const {
    return {static_cast<const char *>(Data), Size};
  }
  int64_t integer() const { return *static_cast<const int64_t *>(Data); }
  const SparseCell &sparse() const {
    return *static_cast<const SparseCell *>(Data);
  }
  double number(size_t I) const {
    if (Kind == Type::Floats)
      return static_cast<const float *>(Data)[I];
    if (Kind == Type::Doubles)
      return static_cast<const double *>(Data)[I];
    if (Kind == Type::Sparse)
      return sparse().at(I);
    return static_cast<double>(static_cast<const int64_t *>(Data)[I]);
  }
};

class HeadingIndex;

/// Reads a table once, from top to bottom. Failures throw an Error.
class RowSource {
public:
  RowSource() = default;
  RowSource(const RowSource &) = delete;
  RowSource &operator=(const RowSource &) = delete;
  virtual ~RowSource() = default;

  /// Fills `Cells`, which stay valid until the next call. False at the end.
  virtual bool next() = 0;

  /// After the end, takes one of the empty rows that closed the file as a row.
  virtual bool nextSpare() { return false; }

  /// Where a cell of the current row is, such as "paper.csv:12".
  virtual std::string place(size_t Column) const = 0;

  /// Says that only the marked columns will be looked at.
  virtual void select(const std::vector<bool> &Wanted) {}

  /// Says that `Headings` will not change again. `findColumn` and its kin then
  /// use an index, so call this before looking up each of a table's fields.
  void freezeHeadings();
  /// Null until then.
  const HeadingIndex *headingIndex() const { return Frozen.get(); }

  /// Gives the columns other `Headings`. Messages keep the file's.
  void renameColumns(std::vector<std::string> Names);
  const std::vector<std::string> &fileHeadings() const {
    return FileHeadings.empty() ? Headings : FileHeadings;
  }
  /// What the file calls a column, or those that it is made of.
  virtual std::string fileHeading(size_t Column) const {
    return fileHeadings()[Column];
  }

  /// The file or files, for messages.
  std::string Origin;
  std::vector<std::string> Headings;
  /// One for each heading.
  std::vector<Cell> Cells;
  /// For a format that states it.
  std::optional<int64_t> RowCount;
  /// "1,234" can only be a fraction, as in a file separated by semicolons.
  bool DecimalCommas = false;

protected:
  /// Empty if they are `Headings`.
  std::vector<std::string> FileHeadings;

private:
  std::shared_ptr<const HeadingIndex> Frozen;
};

using Rows = std::unique_ptr<RowSource>;

/// Reads files side by side. They must have the same number of rows.
Rows joinColumns(std::vector<Rows> Parts);

/// The form in which headings and file names are compared: lower case, with one
/// underscore for whatever lies between runs of letters and digits.
std::string plainName(std::string_view Name);

/// Whether the names are equal or have the same plain form.
bool namesMatch(std::string_view First, std::string_view Second);

/// What pandas and R call an index column that they have saved.
bool isIndexHeading(std::string_view Heading);

/// The heading that is `Name`, or else that has the same plain form. Throws an
/// Error if there are two.
std::optional<size_t> findColumn(const RowSource &Source,
                                 std::string_view Name);

/// The columns `Name_0`, `Name_1` and so on, as far as they go.
std::vector<size_t> findNumberedColumns(const RowSource &Source,
                                        std::string_view Name);

/// The column `Name`, or else its numbered columns.
std::vector<size_t> findColumns(const RowSource &Source, std::string_view Name);

/// Splits "x_12" into "x" and 12.
std::optional<std::pair<std::string_view, size_t>>
splitNumbered(std::string_view PlainName);

/// Whether a plain name is such as "x_12", for one of `Stems`.
bool hasStem(std::string_view PlainName, const std::set<std::string> &Stems);

/// The first few names, quoted, for a message.
std::string listNames(std::span<const std::string> Names);

} // namespace gnnc::data

#endif
