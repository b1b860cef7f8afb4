// Removes the functions that only steer gradients, such as `stop_gradient`, so
// that later passes see the values themselves. Nothing may be differentiated
// after it.

#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::dropGradientMarks(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) -> Value {
    auto Apply = llvm::dyn_cast<ApplyOp>(Op);
    // It is one function only for the sake of its own derivative at 0.
    if (Apply && Apply.getFn() == Fn::ChainDiv) {
      Value G = Apply.getOperand(0);
      return B.where(G, B.div(G, Apply.getOperand(1)), B.constant(0));
    }
    if (!Apply || !recordOf(Apply.getFn()).is(FunctionRecord::GradientMark))
      return {};
    return B.broadcast(Apply.getOperand(0), setOf(Apply), shapeOf(Apply));
  });
}
