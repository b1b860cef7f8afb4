// Describes a model's kernels to its author.

#ifndef GNNC_CODEGEN_EXPLAIN_H
#define GNNC_CODEGEN_EXPLAIN_H

#include "dialect/GnnOps.h"

#include "mlir/IR/Diagnostics.h"

namespace gnnc::codegen {

/// While it lives, it collects what the passes say of their choices.
class Choices {
public:
  explicit Choices(mlir::MLIRContext &Context);

  /// Each as `file:line: text`, in the order in which they were made.
  std::vector<std::string> of(gnn::Role Goal, gnn::Mode Rows) const;

private:
  /// Each remark, and its place.
  std::vector<std::pair<std::string, std::string>> Remarks;
  mlir::ScopedDiagnosticHandler Listener;
};

/// Describes the program that trains, or else the one that predicts.
void explain(mlir::ModuleOp Fused, const Choices &Made, llvm::raw_ostream &Out);

} // namespace gnnc::codegen

#endif
