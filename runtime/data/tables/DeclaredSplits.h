// The splits that a `data` block makes by date or by a column's values.

#ifndef GNNC_RUNTIME_DATA_TABLES_DECLAREDSPLITS_H
#define GNNC_RUNTIME_DATA_TABLES_DECLAREDSPLITS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Whether the set's `val_from` or `test_from` is a date, and not an integer.
bool splitsAtDates(const plan::Table &Set);

/// Splits by date the tables that have no split yet. Notes the rows that a
/// declared split leaves out, and warns of a part that it leaves empty.
void applyDeclaredSplits(Dataset &Data, const plan::Model &Model,
                         const LoadOptions &Options);

} // namespace gnnc::data

#endif
