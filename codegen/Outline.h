// What a model computes, in a form that two trainers can compare.

#ifndef GNNC_CODEGEN_OUTLINE_H
#define GNNC_CODEGEN_OUTLINE_H

#include "runtime/abi/Plan.h"

#include "mlir/IR/BuiltinOps.h"

namespace gnnc::codegen {

/// For the model as the frontend gives it. Comments, layout and the names of
/// values make no difference to the hashes.
std::vector<plan::Operation> outlineOf(mlir::ModuleOp Model);

} // namespace gnnc::codegen

#endif
