#ifndef GNNC_RUNTIME_DATA_TABLES_FIELDREADER_H
#define GNNC_RUNTIME_DATA_TABLES_FIELDREADER_H

#include "runtime/data/Dataset.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/Source.h"

namespace gnnc::data {

/// Watches the numbers of one table for a comma or point that could be misread.
class DecimalMarks {
public:
  void see(std::string_view Text, const Number &Value, int64_t Row,
           size_t Column) {
    if (Value.Decimal != Number::Mark::PointOrNone ||
        (Point.empty() && Text.find('.') != std::string_view::npos))
      record(Text, Value, Row, Column);
  }

  /// Adds what the other ranks have seen. All call it at once.
  void share(Channel &Peers);

  /// Throws a CellFault if the table's commas cannot be taken as decimal marks.
  void check(const RowSource &Table) const;

private:
  void record(std::string_view Text, const Number &Value, int64_t Row,
              size_t Column);

  /// The first number that has a point.
  std::string Point;
  std::optional<CellFault> FirstComma;
  bool SureComma = false;
};

/// Where a field comes from, and what it must be.
struct FieldInput {
  const plan::Field &Declared;
  const RowSource &Table;
  /// One column, or one for each number of a float field.
  std::vector<size_t> Columns;
  DecimalMarks &Marks;
  /// See LoadOptions::KnownCategories.
  std::optional<Spelling> Known;
};

/// Gathers one field from the rows of a table. A bad cell throws a CellFault.
class FieldReader {
public:
  explicit FieldReader(FieldInput Input) : In(std::move(Input)) {}
  FieldReader(const FieldReader &) = delete;
  FieldReader &operator=(const FieldReader &) = delete;
  virtual ~FieldReader() = default;

  /// Takes the table's current row, whose number is `Row`.
  virtual void read(int64_t Row) = 0;
  /// If `Rows` is a part: learns, before `finish`, what it needs of the other
  /// parts' cells. All ranks call it at once. A fault in a row that is not here
  /// then has the row -1.
  virtual void share(Channel &Peers, const Table &Rows) {}
  virtual Field finish() = 0;

protected:
  /// Throws a fault, adding what the model declares.
  [[noreturn]] void refuse(int64_t Row, size_t Column,
                           const std::string &Message) const;
  /// Throws unless the field has a fill value or is a label.
  void allowEmpty(int64_t Row, size_t Column) const;
  /// `Value` in 32 bits, or the fill value for NaN. Throws if it is too large.
  float toFloat(double Value, int64_t Row, size_t Column) const;

  FieldInput In;
};

std::unique_ptr<FieldReader> makeFieldReader(FieldInput Input);
std::unique_ptr<FieldReader> makeCategoryReader(FieldInput Input);
/// A reader of floats that leaves all but sparse cells to `Dense`.
std::unique_ptr<FieldReader> keepingSparse(const FieldInput &Input,
                                           std::unique_ptr<FieldReader> Dense);

/// The column `Name`, or else its numbered columns. Throws an Error that says
/// how the table differs from `Declared`, and calls the column `Heading`.
std::vector<size_t> findFieldColumns(const RowSource &Table,
                                     const plan::Field &Declared,
                                     const std::string &Name,
                                     const std::string &Heading);

/// A split by any of its names, or nothing.
std::optional<Split> parseSplit(std::string_view Text);

} // namespace gnnc::data

#endif
