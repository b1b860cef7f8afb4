// Puts contractions into the form of `gnn.product` and `gnn.outer_sum`.

#ifndef GNNC_PASSES_SCHEDULE_MATRIXFORM_H
#define GNNC_PASSES_SCHEDULE_MATRIXFORM_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// `[M, B, K] x [B, K, N]`.
struct MatrixSizes {
  int64_t M, B, K, N;
  /// Whether a category picks the weight.
  bool Picked;

  int64_t multiplications() const { return M * B * K * N; }
  int64_t widestRow() const { return M * B * std::max(K, N); }
};

/// If `Op` is a product of rows with a weight, or that weight's gradient, and
/// `Accept` agrees for its set and sizes, returns its value in matrix form.
Value toMatrixForm(
    Builder &B, Operation *Op,
    llvm::function_ref<bool(SetAttr, const MatrixSizes &)> Accept);

/// The same for a contraction of two shared values, whose first gives the rows.
Value sharedToMatrixForm(Builder &B, ContractOp Op);

} // namespace gnnc::gnn

#endif
