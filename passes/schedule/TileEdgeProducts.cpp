// A large product that must stay on the edges is done for a tile of edges at a
// time, inside the walk: each part of the weight is then loaded once for
// several edges, and the tile is reduced without being stored.

#include "passes/Passes.h"
#include "passes/schedule/MatrixForm.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

static bool isWorthTiling(SetAttr Set, const MatrixSizes &Size) {
  // Up to here, a weight and its gradient fit in registers.
  constexpr int64_t MostInRegisters = 512;
  return Set.isEdges() && Size.K > 1 && Size.N > 1 &&
         Size.multiplications() > MostInRegisters &&
         Size.widestRow() <= WidestInRegisters;
}

void gnn::tileEdgeProducts(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) {
    return toMatrixForm(B, Op, isWorthTiling);
  });
  // A weight that is ready from the start lets its product join an earlier
  // walk.
  ValueSet Late = dependentsOf(Program, [](Operation *Op) {
    return llvm::any_of(Op->getResults(),
                        [](Value V) { return setOf(V) && !isRange(setOf(V)); });
  });
  for (ProductOp Product : llvm::to_vector(Program.getOps<ProductOp>()))
    if (Value Weight = Product.getWeight(); !Late.contains(Weight))
      Weight.getDefiningOp()->moveBefore(&Program.getBody()->front());
  restoreOrder(Program);
}
