// Describes a model's kernels to its author.

#ifndef GNNC_CODEGEN_EXPLAIN_H
#define GNNC_CODEGEN_EXPLAIN_H

#include "mlir/IR/BuiltinOps.h"

namespace gnnc::codegen {

/// Lists the kernels of a training step, or of prediction if there is no loss:
/// their source lines, what they store, and why they are apart.
void explain(mlir::ModuleOp Fused, llvm::raw_ostream &Out);

} // namespace gnnc::codegen

#endif
