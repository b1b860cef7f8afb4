// Puts contractions into the form of `gnn.product` and `gnn.outer_sum`.

#ifndef GNNC_PASSES_SCHEDULE_MATRIXFORM_H
#define GNNC_PASSES_SCHEDULE_MATRIXFORM_H

#include "dialect/Builder.h"
#include "passes/support/Products.h"

namespace gnnc::gnn {

/// If `Op` is a product of rows with a weight, or a sum of outer products, and
/// `Accept` agrees for its set and sizes, returns its value in matrix form.
Value toMatrixForm(
    Builder &B, Operation *Op,
    llvm::function_ref<bool(SetAttr, const MatrixSizes &)> Accept);

/// The same for a contraction of two shared values, whose first gives the rows.
Value sharedToMatrixForm(Builder &B, ContractOp Op);

/// Moves the weights of products that need no rows to the program's start. A
/// weight that is ready lets its product join an earlier kernel.
void prepareWeightsFirst(ProgramOp Program);

} // namespace gnnc::gnn

#endif
