// The one dense product whose sizes the compiler does not know: candidates
// times a block of queries.

#ifndef GNNC_RUNTIME_DEVICE_CPU_MATRIXPRODUCT_H
#define GNNC_RUNTIME_DEVICE_CPU_MATRIXPRODUCT_H

#include "runtime/device/Device.h"

namespace gnnc {

/// Computes `Count` rows from `First` on. Every row is summed in the same way,
/// so equal rows give equal results.
void multiplyRows(const DenseProduct &Operands, int64_t First, int64_t Count);

} // namespace gnnc

#endif
