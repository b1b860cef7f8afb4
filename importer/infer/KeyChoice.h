// Finds the key of each table that has no `id`.

#ifndef GNNC_IMPORTER_INFER_KEYCHOICE_H
#define GNNC_IMPORTER_INFER_KEYCHOICE_H

#include "importer/infer/IdColumns.h"

namespace gnnc::importer {

/// Whether two tables call a column the same, apart from a prefix such as the
/// `o_` of `o_custkey`.
bool isSameColumn(std::string_view First, std::string_view Second);

/// Takes a column that is named after its table.
void chooseNamedKey(TableIds &Table);

/// Takes a column whose ids another table names, if no key has them already and
/// the row numbers could not be meant.
void chooseReferredKeys(std::deque<TableIds> &Tables);

/// Takes a first column that is named as keys are and differs in every row.
void chooseLeadingKey(TableIds &Table);

} // namespace gnnc::importer

#endif
