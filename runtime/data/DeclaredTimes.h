// The times that a `data` block takes from the rows' parents.

#ifndef GNNC_RUNTIME_DATA_DECLAREDTIMES_H
#define GNNC_RUNTIME_DATA_DECLAREDTIMES_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// `Model` without the times that no file holds.
plan::Model withoutInheritedTimes(plan::Model Model);

/// For each row, its parent's time: the latest if it has several, and none if
/// it has no parent or one that is undated.
Field inheritTime(const Dataset &Data, const Table &Rows,
                  const plan::InheritedTime &Way);

/// Adds those times to the tables that lack them, and notes undated rows.
void inheritTimes(Dataset &Data, const plan::Model &Model);

/// The same for further rows of a table of `Data`, which has its own.
void inheritTimes(const Dataset &Data, const plan::Table &Declared,
                  Table &Rows);

} // namespace gnnc::data

#endif
