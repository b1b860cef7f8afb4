// The gradient of a product multiplies by the weight's transpose. cuBLAS and a
// GPU's block can read a weight either way round, which saves a launch. A CPU's
// vectors, and the lanes of a walk, must run along the result's columns.

#include "passes/Passes.h"
#include "passes/support/Products.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// Whether the op turns `[B, N, K]` into `[B, K, N]`, in whatever axes.
static bool swapsMatrices(TransposeOp Op, const MatrixSizes &Size) {
  ShapeRef From = shapeOf(Op.getInput());
  int64_t Inner = 1;
  for (int64_t Axis : llvm::reverse(Op.getOrder())) {
    int64_t Stride = elementCount(From.drop_front(Axis + 1));
    int64_t Outer = Inner * From[Axis], Matrix = Size.K * Size.N;
    bool Fits = Inner < Size.N   ? Outer <= Size.N && Stride == Inner * Size.K
                : Inner < Matrix ? Outer <= Matrix && Stride * Size.N == Inner
                                 : Stride == Inner;
    if (From[Axis] > 1 && !Fits)
      return false;
    Inner = Outer;
  }
  return true;
}

void gnn::readWeightsInPlace(ProgramOp Program) {
  if (!isForCuda(Program))
    return;
  for (ProductOp Op : Program.getOps<ProductOp>()) {
    MatrixSizes Size = MatrixSizes::of(Op);
    auto Turn = withoutReshapes(Op.getWeight()).getDefiningOp<TransposeOp>();
    if (!Turn || isInAWalk(Op) || !swapsMatrices(Turn, Size))
      continue;
    Op.getWeightMutable().assign(
        Builder(Op).reshape(Turn.getInput(), {Size.B, Size.N, Size.K}));
    Op.setTransposed(true);
  }
  cleanUp(Program);
}
