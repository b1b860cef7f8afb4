// The forms that a category takes among a model's ops.

#ifndef GNNC_DIALECT_CATEGORIES_H
#define GNNC_DIALECT_CATEGORIES_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// The category field that a map ends in, or null.
MapAttr categoryOf(MapAttr Map);

/// Whether the op's result is a category's number if this operand is one.
bool passesNumberOn(mlir::OpOperand &Operand);

/// Whether the op compares its first operand with 0, 1, 2 and so on.
bool isOneHot(Operation *Op);

} // namespace gnnc::gnn

#endif
