// A table that is filled in any order as a file is parsed, and then read.

#ifndef GNNC_IMPORTER_FILES_HELDTABLE_H
#define GNNC_IMPORTER_FILES_HELDTABLE_H

#include "runtime/data/formats/Rows.h"
#include "runtime/support/Array.h"

#include <map>

namespace gnnc::importer {

/// Holds only the cells that are set, in arrays that obey the memory budget.
class HeldTable : public std::enable_shared_from_this<HeldTable> {
public:
  explicit HeldTable(std::string Origin) : Origin(std::move(Origin)) {}

  /// Finds or adds a column.
  size_t column(const std::string &Heading);
  /// Gives the column a value in the rows that do not set it.
  void setDefault(size_t Column, std::string Text);
  const std::vector<std::string> &headings() const { return Headings; }

  /// Adds a row that is at `Line` of `File`, and returns its number.
  size_t addRow(const std::string &File, int64_t Line);
  size_t rows() const { return Lines.size(); }

  /// The different texts that one cell is given make a list, "a|b".
  void set(size_t Row, size_t Column, std::string_view Text);
  void set(size_t Row, const std::string &Heading, std::string_view Text) {
    set(Row, column(Heading), Text);
  }

  /// The table must be in a shared_ptr, and may not change afterwards.
  data::Rows open();

private:
  class Reader;
  struct Entry {
    uint32_t Row, Column;
    uint64_t Start, Size;
  };

  std::string Origin;
  std::vector<std::string> Headings, Defaults;
  std::map<std::string, size_t> Columns;
  /// Each file, under its first row.
  std::map<size_t, std::string> Files;
  Array<int64_t> Lines;
  Array<Entry> Entries;
  Array<char> Bytes;
};

/// A heading for a file's own attribute: "data_NAME" if `Name` would be taken
/// for `id`, `src`, `dst` or `graph`.
std::string attributeHeading(std::string_view Name);

} // namespace gnnc::importer

#endif
