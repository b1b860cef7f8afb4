#ifndef GNNC_RUNTIME_DATA_TABLES_SOURCE_H
#define GNNC_RUNTIME_DATA_TABLES_SOURCE_H

#include "runtime/abi/Model.h"
#include "runtime/data/formats/Rows.h"

#include <filesystem>
#include <functional>

namespace gnnc::data {

/// What a reader of a table is looking for.
struct Request {
  std::vector<std::string> Columns;
  /// The columns that identify a row, if the table has them.
  std::vector<std::string> Keys;
  /// Files of other columns are wanted too.
  bool Everything = false;
  /// The headings of a text table that has no header line.
  std::vector<std::string> Header;
  /// "12.0" in a foreign key is not 12, since its destination has such ids.
  bool KeepsFractions = false;
};

/// A table that can be read any number of times.
struct TableSource {
  std::string Name;
  std::function<Rows(const Request &)> Open;
  /// Its main file or folder, if it is in a table folder.
  std::filesystem::path File;
};

/// A dataset in any layout, presented as the tables of a table folder.
struct DataSource {
  std::string Origin;
  std::vector<TableSource> Tables;

  /// The table that has this name, or else its plain form, or null.
  const TableSource *find(std::string_view Name) const;
};

/// Whether a set's `file`, or an entry of `skip`, means this table, which may
/// since have been packed or saved in another format.
bool meansTable(const std::string &Glob, const TableSource &Table);

/// The set in whose table a set's rows are: itself, or a foreign key's source.
const plan::Table &ownerOf(const plan::Model &Model, const plan::Table &Set);

/// Whether the `data` block leaves the table out on purpose.
bool isSkipped(const plan::Model &Model, const TableSource &Table);

/// The table that holds a set's rows, or null. A foreign key's are in its
/// source's. Throws an Error if the set names a file that is not there.
const TableSource *findOrigin(const DataSource &Files, const plan::Model &Model,
                              const plan::Table &Set);

/// A fault in a cell, for the reader of its table to put in place.
struct CellFault {
  int64_t Row;
  size_t Column;
  /// Follows the cell's value, as in "is not a number".
  std::string Message;
};

/// The fault's file, line, column and value, and its message. `Table` must be
/// at the fault's row.
std::string describeHere(const RowSource &Table, const CellFault &Fault);

/// Reads on from the start of `Table` until `Row` is its current row.
void skipTo(RowSource &Table, int64_t Row);

} // namespace gnnc::data

#endif
