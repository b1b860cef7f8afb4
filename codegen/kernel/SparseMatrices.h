// Products in which one side is mostly zeros, for the CPU.

#ifndef GNNC_CODEGEN_KERNEL_SPARSEMATRICES_H
#define GNNC_CODEGEN_KERNEL_SPARSEMATRICES_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// Whether `V` is the gradient of a `max` or `min`, which reaches only one item
/// of each group in each column.
bool isMostlyZero(mlir::Value V);

/// The same as emitMultiplication, with work only for the nonzeros of `Lhs`.
/// It does not accumulate, and its depth is known.
void multiplySparseLhs(Target &T, const Multiplication &M);

/// Adds `Sparse`^T `Dense` to `Out`. Both have `Rows` rows with no gaps.
void addSparseOuterProducts(Target &T, const Pointer &Out, const Matrix &Sparse,
                            const Matrix &Dense, Val Rows);

} // namespace gnnc::codegen

#endif
