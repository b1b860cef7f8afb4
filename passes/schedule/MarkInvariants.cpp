// Marks the ops that give the same value in every step. Fusion keeps them in
// kernels of their own, which run once for each dataset, batch or pass.

#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

static bool isOnLinks(Operation *Op) {
  return llvm::any_of(Op->getResults(),
                      [](Value V) { return setOf(V) && setOf(V).getScored(); });
}

void gnn::markInvariants(ProgramOp Program) {
  // Its caller may pass other fields each time.
  if (Program.getRole() == Role::Joint)
    return;
  bool Scores = !dependentsOf(Program, isOnLinks).empty();
  // Prediction runs once, so it would only hold more memory.
  if (!Scores && hasResult(Program, ResultKind::Output))
    return;
  // Outside training, one run of the encoder serves every batch of links.
  bool WeightsVary = !Scores || Program.getRole() == Role::Train;
  auto Varying = dependentOps(Program, [&](Operation *Op) {
    return isOnLinks(Op) || (WeightsVary && isVaryingSource(Op));
  });
  for (Operation &Op : *Program.getBody())
    if (!llvm::isa<ResultOp>(Op) && !Varying.contains(&Op))
      Op.setAttr(OnceAttr, mlir::UnitAttr::get(Op.getContext()));
}
