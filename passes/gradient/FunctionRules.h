// The derivative of each elementwise function.

#ifndef GNNC_PASSES_GRADIENT_FUNCTIONRULES_H
#define GNNC_PASSES_GRADIENT_FUNCTIONRULES_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// `V`, with 0 for any infinity or NaN.
Value finite(Builder &B, Value V);

/// The share of the gradient `G` for the operand numbered `Side`, which takes
/// one. Broadcasting may be left to undo.
Value pullBackFunction(Builder &B, ApplyOp Op, unsigned Side, Value G);

} // namespace gnnc::gnn

#endif
