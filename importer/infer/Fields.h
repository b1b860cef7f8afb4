#ifndef GNNC_IMPORTER_INFER_FIELDS_H
#define GNNC_IMPORTER_INFER_FIELDS_H

#include "importer/infer/Survey.h"

#include <algorithm>
#include <map>

namespace gnnc::importer {

/// Infers the fields of one table from its rows.
class FieldFinder {
public:
  FieldFinder(const data::RowSource &Table, bool IsEdges, bool CommasMakeLists,
              const std::string &DateFormat);

  const std::vector<std::string> &headings() const { return Headings; }

  bool hasNulls() const {
    return std::ranges::any_of(Surveys, &ColumnSurvey::hasNulls);
  }

  /// Marks the columns that `addRow` looks at.
  void select(std::vector<bool> &Wanted) const;
  void addRow(const data::RowSource &Table);

  /// Gives `Set` a field for each column but those that are `Taken`, and says
  /// in its origin how they are spelled. `Known` has, by plain heading, those
  /// whose kind is given. Notes each column that it leaves out, and throws an
  /// Error for one that is in doubt.
  void finish(plan::Table &Set, const std::set<std::string> &Taken,
              const std::map<std::string, plan::Field> &Known);

private:
  std::string placeOf(size_t Column) const;
  std::string nameOf(size_t Column) const;
  void checkSettled(size_t Column, const plan::Field &Field,
                    const std::string &Set) const;
  size_t groupWidth(const std::string &Stem) const;
  void leaveOut(plan::Table &Set, size_t Column, std::string_view Why) const;
  void addColumn(plan::Table &Set, size_t Column,
                 const std::map<std::string, plan::Field> &Known) const;

  std::string Origin;
  std::vector<std::string> Headings;
  bool DecimalCommas;
  ColumnSurvey::Rules How;
  std::vector<size_t> Columns;
  /// For each of the table's columns.
  std::vector<ColumnSurvey> Surveys;
  /// The columns that have each plain heading.
  std::multimap<std::string, size_t> ByName;
};

} // namespace gnnc::importer

#endif
