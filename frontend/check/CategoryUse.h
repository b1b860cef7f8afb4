#ifndef GNNC_FRONTEND_CHECK_CATEGORYUSE_H
#define GNNC_FRONTEND_CHECK_CATEGORYUSE_H

#include "dialect/GnnOps.h"
#include "runtime/abi/Model.h"

namespace gnnc::frontend {

/// Finds the parts of each parameter that stand for the values of a category
/// field, and the category fields that stay in their own rows.
void describeCategoryUse(gnn::ModelOp Model, plan::Model &Declared);

} // namespace gnnc::frontend

#endif
