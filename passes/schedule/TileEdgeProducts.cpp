// A large product that must stay on the edges is done for a tile of edges at a
// time: each part of the weight is then loaded once for several edges.

#include "passes/Passes.h"
#include "passes/schedule/MatrixForm.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

static bool isWorthTiling(SetAttr Set, const MatrixSizes &Size) {
  // Up to here, a weight and its gradient fit in registers.
  constexpr int64_t MostInRegisters = 512;
  return Set.isEdges() && Size.K > 1 && Size.N > 1 &&
         Size.multiplications() > MostInRegisters;
}

void gnn::tileEdgeProducts(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) {
    return toMatrixForm(B, Op, isWorthTiling);
  });
}
