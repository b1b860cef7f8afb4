// Runs the passes in order.

#ifndef GNNC_PASSES_PIPELINE_H
#define GNNC_PASSES_PIPELINE_H

#include "dialect/GnnOps.h"

#include <string>
#include <vector>

namespace gnnc::gnn {

struct PassInfo {
  llvm::StringLiteral Name;
  llvm::StringLiteral Summary;
  /// Leaving it out changes only speed and memory.
  bool Optional;
  void (*Run)(mlir::ModuleOp Module);
};

/// All passes, in order. Some come more than once.
llvm::ArrayRef<const PassInfo *> pipeline();
/// The first of them, which serve both targets.
llvm::ArrayRef<const PassInfo *> sharedPasses();
/// The rest, which make kernels for the CPU, or for CUDA if the module has
/// `ForCudaAttr`.
llvm::ArrayRef<const PassInfo *> targetPasses();

/// Fails only if a pass leaves invalid IR.
mlir::LogicalResult runPasses(mlir::ModuleOp Module,
                              llvm::ArrayRef<const PassInfo *> Passes,
                              llvm::ArrayRef<std::string> Disabled);

/// Follows all passes. `Storage` is the type in which activations are kept.
void finishFunctions(mlir::ModuleOp Module, mlir::Type Storage);

} // namespace gnnc::gnn

#endif
