// Cuts wide rows into strips, so that a kernel's code and its registers do not
// grow with the width.

#ifndef GNNC_CODEGEN_KERNEL_STRIPS_H
#define GNNC_CODEGEN_KERNEL_STRIPS_H

#include "codegen/target/Code.h"
#include "dialect/GnnOps.h"

namespace gnnc::codegen {

/// The columns of the wide values that the current code works on.
struct Strip {
  static constexpr int64_t FullSize = 256;

  /// The width of the wide values, or 0 if rows are done whole.
  int64_t Of = 0;
  int64_t Size = FullSize;
  Val Index;

  bool cuts(mlir::Value V) const { return gnn::widthOf(V) == Of; }
  /// The elements of `V` that the code holds.
  int64_t heldOf(mlir::Value V) const {
    return cuts(V) ? Size : gnn::widthOf(V);
  }
  /// The first of them, in a row of `V`.
  Pointer startIn(const Pointer &Row, mlir::Value V) const {
    return cuts(V) ? Row.at(Index, FullSize) : Row;
  }
};

/// The width of the kernel's wide values if no column of them depends on
/// another, or else 0.
int64_t widthToCut(gnn::KernelOp Kernel);

} // namespace gnnc::codegen

#endif
