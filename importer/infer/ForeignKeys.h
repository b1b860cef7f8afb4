#ifndef GNNC_IMPORTER_INFER_FOREIGNKEYS_H
#define GNNC_IMPORTER_INFER_FOREIGNKEYS_H

#include "importer/infer/Edits.h"
#include "importer/infer/IdColumns.h"

namespace gnnc::importer {

/// Finds the columns of `Table` that name rows of other sets, and returns an
/// edge set for each. A table that has just two, and no key, becomes an edge
/// table itself. Throws an Error where names and data leave a choice.
std::vector<plan::Table>
findForeignKeys(TableIds &Table, const std::deque<TableIds> &All, Draft &Given);

/// Throws an Error if nothing links a table to the others, but a column could.
void checkUnlinkedTables(std::deque<TableIds> &All,
                         std::span<const plan::Table> ForeignKeys,
                         Draft &Given);

} // namespace gnnc::importer

#endif
