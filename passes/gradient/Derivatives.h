// The derivative of each op.

#ifndef GNNC_PASSES_GRADIENT_DERIVATIVES_H
#define GNNC_PASSES_GRADIENT_DERIVATIVES_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// The operand's share of `Gradient`, which is that of its op's `Result`, or
/// null if that result does not depend on it. Where `Gradient` is 0 the share
/// is exactly 0, even if the op saw or made an infinity or NaN there.
Value pullBack(Builder &B, mlir::OpResult Result, mlir::OpOperand &Operand,
               Value Gradient);

} // namespace gnnc::gnn

#endif
