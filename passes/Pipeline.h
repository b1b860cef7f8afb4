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

/// The passes that both targets share, in order. Some come more than once.
llvm::ArrayRef<const PassInfo *> pipeline();

/// Turns a model into kernels, or stops after the last run of `StopAfter`.
/// Fails only if a pass leaves invalid IR.
mlir::LogicalResult runPipeline(mlir::ModuleOp Module,
                                llvm::ArrayRef<std::string> Disabled,
                                llvm::StringRef StopAfter = "");

/// The passes that follow those, for one target. `Storage` is the type in which
/// activations are kept.
void prepareForTarget(mlir::ModuleOp Module, mlir::Type Storage,
                      bool TensorCores);

} // namespace gnnc::gnn

#endif
