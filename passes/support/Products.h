// Questions about products and outer sums in matrix form.

#ifndef GNNC_PASSES_SUPPORT_PRODUCTS_H
#define GNNC_PASSES_SUPPORT_PRODUCTS_H

#include "dialect/OpKinds.h"

namespace gnnc::gnn {

/// `[M, B, K] x [B, K, N]`.
struct MatrixSizes {
  int64_t M, B, K, N;
  /// Whether a map picks the weight.
  bool Picked;

  /// Of a product, or of the outer sum that is its weight's gradient.
  static MatrixSizes of(Operation *Tiled);

  int64_t multiplications() const { return M * B * K * N; }
  int64_t weightWidth() const { return B * K * N; }
  int64_t widestRow() const { return M * B * std::max(K, N); }
  /// Whether a dense routine can do it.
  bool isPlain() const { return B == 1 && !Picked; }
};

/// Whether a product or an outer sum visits only the nonzero numbers of an
/// operand, as it does for the gradient of a `max`.
bool skipsZeros(Operation *Tiled);

/// Whether it is so large that its weight, not its rows, should stay in a
/// cache.
bool outgrowsTiles(Operation *Tiled);

/// Whether a walk does it, once `store-edge-values` has placed it.
bool isInAWalk(Operation *Tiled);

bool isForCuda(Operation *Op);

} // namespace gnnc::gnn

#endif
