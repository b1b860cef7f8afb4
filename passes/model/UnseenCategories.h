#ifndef GNNC_PASSES_MODEL_UNSEENCATEGORIES_H
#define GNNC_PASSES_MODEL_UNSEENCATEGORIES_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// Gives a category that training has not met its value, in a program whose ops
/// are still the model's. `Labels`, spelled `set.field`, are left alone. So
/// is every field of the data in a program that `Trains`.
void defineUnseenCategories(ProgramOp Program, mlir::ArrayAttr Labels,
                            bool Trains);

} // namespace gnnc::gnn

#endif
