// What a `data` block makes of times: inherited ones, and splits by date.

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

/// Adds those times to data that was read without them, and splits by date.
void applyDeclaredTimes(Dataset &Data, const plan::Model &Model,
                        const LoadOptions &Options);

} // namespace gnnc::data

#endif
