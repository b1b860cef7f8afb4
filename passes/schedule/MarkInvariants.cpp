// Marks the ops that depend on no parameter and no randomness. Fusion keeps
// them in kernels of their own, which run once for each dataset or batch.

#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::markInvariants(ProgramOp Program) {
  // Prediction and a sample are used once, so it would only hold more memory.
  if (Program->hasAttr(SeedsAttr) ||
      llvm::any_of(Program.getOps<ResultOp>(), [](ResultOp Result) {
        return Result.getKind() == ResultKind::Output;
      }))
    return;
  ValueSet Varying = dependentsOf(Program, isVaryingSource);
  for (Operation &Op : *Program.getBody())
    if (Op.getNumResults() && !Varying.contains(Op.getResult(0)))
      Op.setAttr(OnceAttr, mlir::UnitAttr::get(Op.getContext()));
}
