// Products in which one side is mostly zeros.

#ifndef GNNC_CODEGEN_KERNEL_SPARSEMATRICES_H
#define GNNC_CODEGEN_KERNEL_SPARSEMATRICES_H

#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// The same as emitMultiplication, with work only for the nonzeros of `Lhs`.
/// It does not accumulate, and its depth is known.
void multiplySparseLhs(Target &T, const Multiplication &M);

/// Adds `Sparse`^T `Dense` to `Out`. They have `Rows` rows, of which `Columns`
/// of the first are used. The second has no gaps.
void addSparseOuterProducts(Target &T, const Matrix &Out, const Matrix &Sparse,
                            int64_t Columns, const Matrix &Dense, Val Rows);
/// The same on a GPU, for at most 32 rows, where `Out` is registers, row by
/// row.
void addSparseOuterProducts(Target &T, llvm::ArrayRef<Variable> Out,
                            const Matrix &Sparse, int64_t Columns,
                            const Matrix &Dense, Val Rows);

} // namespace gnnc::codegen

#endif
