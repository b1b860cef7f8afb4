#include "passes/support/Products.h"

#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

MatrixSizes MatrixSizes::of(Operation *Tiled) {
  ShapeRef In = shapeOf(Tiled->getOperand(0));
  return {In[0], In[1], In[2], shapeOf(Tiled->getResult(0))[2],
          static_cast<bool>(mapOf(Tiled))};
}

static bool isMostlyZeroWithin(Value V, int Depth) {
  V = withoutReshapes(V);
  if (V.getDefiningOp<WonOp>() || splatOf(V) == 0.0)
    return true;
  auto Apply = V.getDefiningOp<ApplyOp>();
  if (!Apply || Depth == 0)
    return false;
  auto Is = [&](unsigned Side) {
    return isMostlyZeroWithin(Apply.getOperand(Side), Depth - 1);
  };
  switch (Apply.getFn()) {
  case Fn::Neg:
  case Fn::Chain:
    return Is(0);
  case Fn::Mul:
    return Is(0) || Is(1);
  case Fn::Add:
    return Is(0) && Is(1);
  case Fn::Where:
    return Is(2) && (Is(0) || Is(1));
  default:
    return false;
  }
}

bool gnn::skipsZeros(Operation *Tiled) {
  constexpr int DeepestSearch = 5;
  MatrixSizes Size = MatrixSizes::of(Tiled);
  bool Sums = llvm::isa<OuterSumOp>(Tiled);
  Value Operand = Tiled->getOperand(Sums);
  if (Sums && (Size.Picked || Size.weightWidth() > LargestFusedWeight))
    return false;
  return Size.M * Size.B == 1 && isOnEdges(Operand) && !isDense(Tiled) &&
         isMostlyZeroWithin(Operand, DeepestSearch);
}

bool gnn::outgrowsTiles(Operation *Tiled) {
  MatrixSizes Size = MatrixSizes::of(Tiled);
  if (Size.weightWidth() > LargestFusedWeight ||
      Size.widestRow() > WidestInRegisters)
    return true;
  return isForCuda(Tiled) &&
         (paddedInTile(Size.M * Size.K) + paddedInTile(Size.M * Size.N) >
              WidestTileOnCuda ||
          (llvm::isa<OuterSumOp>(Tiled) && !skipsZeros(Tiled) &&
           Size.weightWidth() > MostHeldOnCuda));
}

bool gnn::isInAWalk(Operation *Tiled) {
  return mapOf(Tiled) || (isOnEdges(Tiled->getOperand(0)) && !isDense(Tiled) &&
                          !Tiled->hasAttr(FlatAttr));
}

bool gnn::isForCuda(Operation *Op) {
  return Op->getParentOfType<mlir::ModuleOp>()->hasAttr(ForCudaAttr);
}
