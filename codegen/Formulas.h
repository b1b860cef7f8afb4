// Writes a kernel's ops in the few forms that the runtime can follow.

#ifndef GNNC_CODEGEN_FORMULAS_H
#define GNNC_CODEGEN_FORMULAS_H

#include "codegen/plan/PlanTables.h"

namespace gnnc::codegen {

/// For plan::Step::Formula. `BufferOf` finds the kernel's operands and
/// results. It is empty for a kernel that is too long to follow.
std::string formulaOf(gnn::KernelOp Kernel, PlanTables &Tables,
                      llvm::function_ref<BufferId(mlir::Value)> BufferOf);

} // namespace gnnc::codegen

#endif
