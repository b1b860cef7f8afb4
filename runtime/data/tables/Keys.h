// Checks that a table's rows are known by the right ids.

#ifndef GNNC_RUNTIME_DATA_TABLES_KEYS_H
#define GNNC_RUNTIME_DATA_TABLES_KEYS_H

#include "runtime/data/tables/Source.h"

#include <array>

namespace gnnc::data {

/// The columns that may name a set's rows, each with that set or nothing.
inline std::array<std::pair<std::string, std::string>, 3>
referencesOf(const plan::Table &Set) {
  return {
      {{"src", Set.Source}, {"dst", Set.Destination}, {"graph", Set.Graphs}}};
}

/// False for the `src` of a foreign key, which is its own row in any case.
inline bool namesOtherRows(const plan::Table &Set, std::string_view Heading) {
  return Set.Origin.ForeignKey.empty() || Heading != "src";
}

/// Whether its last letters are `id` or `key`.
bool endsAsKey(std::string_view Heading);

/// Throws an Error if the headings of the table `Name`, which has no column
/// that is expected, look like its first row. `Input` is at its start.
void checkHeader(RowSource &Input, const std::string &Name);

/// Columns of a table that name the rows of another.
struct Referrer {
  const TableSource *Table;
  Request Wanted;
  std::vector<std::string> Columns;
};

/// Throws an Error if `Table` has no `id`, and one of its columns could hold
/// the ids that a referrer names. One of `Fields` could only if its name ends
/// as a key's does.
void checkKey(const TableSource &Table, const Request &Wanted,
              std::span<const std::string> Fields,
              std::span<const Referrer> Referrers);

/// Throws an Error if the last of the table's `Count` rows has an id such as
/// "total", and is the sum of the others in some column.
void checkTotalRow(const TableSource &Table, const Request &Wanted,
                   std::string_view LastId, int64_t Count);

} // namespace gnnc::data

#endif
