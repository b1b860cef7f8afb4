// What a time bound asks of a model's data.

#ifndef GNNC_RUNTIME_SESSION_TIMEBOUND_H
#define GNNC_RUNTIME_SESSION_TIMEBOUND_H

#include "runtime/abi/Plan.h"
#include "runtime/data/Vocabulary.h"

namespace gnnc {

/// Throws an Error if the model reaches a table whose dates it does not
/// declare, and notes undated rows. `Time` may be empty, for no bound.
void checkTimes(const plan::Plan &Plan, const data::Dataset &Data,
                const std::string &Time);

/// Leaves out the rows that no training step can read, because they are undated
/// or later than every training seed.
data::RowFilter rowsInTrainingTime(const plan::Plan &Plan,
                                   const data::Dataset &Data,
                                   const data::Table &Rows,
                                   const std::string &Time);

} // namespace gnnc

#endif
