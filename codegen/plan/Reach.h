// Says whose rows a kernel reads and writes when the graph is in parts. There
// it runs on the rows that its rank owns, and its walk on all that lead to
// those.

#ifndef GNNC_CODEGEN_PLAN_REACH_H
#define GNNC_CODEGEN_PLAN_REACH_H

#include "dialect/GnnOps.h"

namespace gnnc::codegen {

/// The map whose image's owner computes this result of a kernel, or null if
/// that is each row's own owner.
gnn::MapAttr holderOf(mlir::OpResult Result);

/// The operands of which it reads rows that other ranks compute.
llvm::SmallVector<mlir::Value> readInHalo(gnn::KernelOp Kernel);

} // namespace gnnc::codegen

#endif
