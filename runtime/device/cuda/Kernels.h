// What the host passes to the runtime's own GPU kernels, in Kernels.cu.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_KERNELS_H
#define GNNC_RUNTIME_DEVICE_CUDA_KERNELS_H

#include "runtime/device/math/StepMath.h"

namespace gnnc::cuda {

inline constexpr int WarpSize = 32;
/// The threads in a block.
inline constexpr int BlockSize = 256;

/// The columns that one block takes of partial sums with `Rows` rows: a power
/// of two that leaves each thread at most 32 rows, if there is one.
GNNC_ANY_DEVICE int summedColumns(int32_t Rows) {
  int Most = 32 * BlockSize >> (32 - __builtin_clz((Rows - 1) | 31));
  return Most < ColumnsForASquare ? ColumnsForASquare : Most;
}

enum class OperandFormat : int32_t { F32, F16, BF16 };

/// W[K, N] = A[R, K]^T G[R, N], where R is `RowFactor * Rows`.
struct OuterSum {
  Address A = 0, G = 0, W = 0;
  /// As in DenseProduct.
  Address RowsInUse = 0;
  int64_t Rows = 0, RowFactor = 1, K = 0, N = 0;
  OperandFormat Format = OperandFormat::F32;
};

/// The part of a StepEnd that follows its decision.
struct Applying {
  Update Step;
  Commit Statistics;
  Address Kept = 0;
};

} // namespace gnnc::cuda

#endif
