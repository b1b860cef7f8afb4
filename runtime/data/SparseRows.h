#ifndef GNNC_RUNTIME_DATA_SPARSEROWS_H
#define GNNC_RUNTIME_DATA_SPARSEROWS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// The numbers of a float field that are not zero. Those of row r are from
/// `Offsets[r]` up to `Offsets[r + 1]`.
struct SparseRows {
  Lazy<Array<int64_t>> Offsets;
  Lazy<Array<int32_t>> Columns;
  Lazy<Array<float>> Values;
};

/// The numbers of `Dense`, in rows of `Width`, that have any bit set.
SparseRows withoutZeros(std::span<const float> Dense, size_t Width);

/// Gives `Column` these numbers. Its `Floats` are made only if they are used.
void setSparse(Field &Column, SparseRows Numbers);

} // namespace gnnc::data

#endif
