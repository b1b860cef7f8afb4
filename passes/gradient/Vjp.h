// The vector-Jacobian product: reverse-mode differentiation of any values of a
// program with respect to any others.

#ifndef GNNC_PASSES_GRADIENT_VJP_H
#define GNNC_PASSES_GRADIENT_VJP_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// For each of `Inputs`, the gradient of the sum of all `Outputs` times their
/// `Seeds`, or null if no gradient reaches it. A seed has its output's type,
/// and counts as a constant. Gradients pass only to the operands that `Follows`
/// accepts, if it is given.
///
/// It builds ordinary ops at `B`, which must come after the outputs and seeds,
/// and changes none. So it may be called again, on its own results too, until
/// the pass `drop-gradient-marks` has run.
llvm::SmallVector<Value>
vjp(Builder &B, mlir::ValueRange Outputs, mlir::ValueRange Inputs,
    mlir::ValueRange Seeds,
    llvm::function_ref<bool(mlir::OpOperand &)> Follows = {});

/// The place of `Op`, under a name by which reports know the gradient of `Of`.
mlir::Location gradientLocation(Value Of, Operation *Op);

} // namespace gnnc::gnn

#endif
