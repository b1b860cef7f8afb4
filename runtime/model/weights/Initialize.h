// The values that parameters and statistics start from.

#ifndef GNNC_RUNTIME_MODEL_WEIGHTS_INITIALIZE_H
#define GNNC_RUNTIME_MODEL_WEIGHTS_INITIALIZE_H

#include "runtime/data/Vocabulary.h"
#include "runtime/model/weights/ParameterLayout.h"

namespace gnnc {

/// The values depend on the seed and the parameter's name and shape alone, so
/// adding a layer leaves the others' as they were. A part's rows are those of
/// the whole parameter.
void initialize(const ParameterSlot &Slot, uint64_t Seed,
                std::span<float> Values);

/// The rows that statistics are taken from: the training rows, or all rows if
/// the table has none, among those that are `InTime`. On parts, all ranks call
/// this and the next at once, and each has the rows that it owns.
data::RowFilter measuredRows(const data::Dataset &Data,
                             const data::Table &Table, data::RowFilter InTime);

/// Each column's mean and population deviation over those rows. Empty labels
/// are left out, and so are cells that took the mean. A deviation of 0 becomes
/// 1.
void measureField(const data::Dataset &Data, const data::Table &Table,
                  const data::Field &Field, const data::RowFilter &InTime,
                  std::span<float> Mean, std::span<float> Deviation);

} // namespace gnnc

#endif
