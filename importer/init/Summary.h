#ifndef GNNC_IMPORTER_INIT_SUMMARY_H
#define GNNC_IMPORTER_INIT_SUMMARY_H

#include "runtime/data/Dataset.h"

namespace gnnc::importer {

/// Of the numbers in one column.
struct Moments {
  double Mean = 0, Deviation = 0, Skewness = 0;
};

/// What the values of a field are like. Names count as their numbers.
struct Summary {
  static constexpr size_t MostDistinct = 4096;

  const data::Table *Table = nullptr;
  const data::Field *Field = nullptr;
  /// Of all elements, not rows.
  int64_t Present = 0, Missing = 0;
  double Least = 0, Most = 0;
  /// Set by `measure`.
  std::vector<Moments> Columns;
  /// Stops just past `MostDistinct`.
  size_t Distinct = 0;
  bool Whole = true, Infinite = false;
  /// Each value is the one before plus 1.
  bool CountsRows = true;

  bool hasNames() const { return !Field->CategoryNames.empty(); }
  /// Whether a model could declare it as a `time`, and whether it is one.
  bool canBeTime() const;
  bool holdsTimes() const;
  /// Why it can be neither an input nor a label, or empty.
  std::string flaw() const;
  /// NaN if the cell is empty.
  double valueAt(size_t Row, int64_t Column) const;
  /// Takes the training rows, or all if there are no `Splits`.
  void measure(std::span<const data::Split> Splits);
};

Summary summarize(const data::Table &Table, const data::Field &Field);

} // namespace gnnc::importer

#endif
