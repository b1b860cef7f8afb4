#ifndef GNNC_IMPORTER_INFER_FIELDS_H
#define GNNC_IMPORTER_INFER_FIELDS_H

#include "importer/infer/Survey.h"

#include <map>

namespace gnnc::importer {

/// Infers the fields of one table from its rows.
class FieldFinder {
public:
  /// `Ignored` holds the plain headings that are not fields.
  FieldFinder(const data::RowSource &Table,
              const std::set<std::string> &Ignored, bool CommasMakeLists);

  /// Marks the columns that `addRow` looks at.
  void select(std::vector<bool> &Wanted) const;
  void addRow();

  /// Notes each column that it leaves out, and throws an Error for one that is
  /// in doubt. `Named` holds the plain headings of those that hold names.
  std::vector<plan::Field> finish(const std::string &Set,
                                  const std::set<std::string> &Named) const;

private:
  std::string nameOf(size_t Column) const;
  void checkSettled(size_t Column, const plan::Field &Field,
                    const std::string &Set) const;
  size_t groupWidth(const std::string &Stem) const;

  const data::RowSource &Table;
  ColumnSurvey::Commas Rule;
  std::vector<size_t> Columns;
  /// For each of the table's columns.
  std::vector<ColumnSurvey> Surveys;
  /// The columns that have each plain heading.
  std::multimap<std::string, size_t> ByName;
};

} // namespace gnnc::importer

#endif
