// Decides how each remaining contraction is done: as a matrix product over many
// rows, as a multiplication and a fold along the lanes, or as it stands, with
// one operand spread across the lanes of the result.

#include "passes/Passes.h"
#include "passes/schedule/MatrixForm.h"
#include "passes/support/Chains.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::is_contained;

static bool isWorthTiles(SetAttr Set, const MatrixSizes &Size) {
  // Up to here, the product is done in the registers of its row.
  constexpr int64_t MostFused = 128;
  if (Set.isEdges())
    return false;
  if (Size.K == 1 || Size.N == 1)
    return Size.multiplications() > WidestInRegisters;
  return Size.multiplications() > MostFused;
}

/// As it stands, such a contraction would leave most lanes idle, and hold a
/// register for each term.
static bool isLongAndNarrow(ContractOp Op) {
  return (widthOf(Op) == 2 || widthOf(Op) == 4) &&
         Op.getMultiplications() >= 32 * widthOf(Op);
}

/// Rewrites a contraction with an operand that has all the labels, if it sums
/// along that operand's last axis or has few results. Neighbouring lanes then
/// hold terms of one sum.
static Value toFold(Builder &B, ContractOp Op) {
  Value Large = Op.getLhs(), Small = Op.getRhs();
  ShapeRef Labels = Op.getLhsAxes(), SmallLabels = Op.getRhsAxes();
  if (widthOf(Small) > widthOf(Large)) {
    std::swap(Large, Small);
    std::swap(Labels, SmallLabels);
  }
  ShapeRef Dims = shapeOf(Large);
  size_t Last = Dims.size() - 1;
  while (Last > 0 && Dims[Last] == 1)
    --Last;
  if (widthOf(Large) != Op.getMultiplications() ||
      (is_contained(Op.getAxes(), Labels[Last]) && !isLongAndNarrow(Op)))
    return {};

  // Labels that `Large` lacks have size 1, so they can stand anywhere.
  auto OrderBy = [](ShapeRef Own, ShapeRef Wanted) {
    auto Order = llvm::to_vector(llvm::seq<int64_t>(Own.size()));
    llvm::sort(Order, [&](int64_t A, int64_t C) {
      return llvm::find(Wanted, Own[A]) < llvm::find(Wanted, Own[C]);
    });
    return Order;
  };
  Shape Spread(Dims);
  for (auto [Size, Label] : llvm::zip(Spread, Labels))
    Size = is_contained(SmallLabels, Label) ? Size : 1;
  Value Result =
      B.mul(Large, B.reshape(B.transpose(Small, OrderBy(SmallLabels, Labels)),
                             Spread));
  for (auto [Axis, Label] : llvm::enumerate(Labels))
    if (!is_contained(Op.getAxes(), Label))
      Result = B.fold(Reducer::Sum, Result, Axis);
  return B.reshape(B.transpose(Result, OrderBy(Labels, Op.getAxes())),
                   shapeOf(Op));
}

void gnn::selectProducts(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) {
    auto Contract = llvm::dyn_cast<ContractOp>(Op);
    constexpr int64_t MostInALoop = 1 << 14;
    if (Contract && !setOf(Contract) &&
        Contract.getMultiplications() > MostInALoop)
      return sharedToMatrixForm(B, Contract);
    return toMatrixForm(B, Op, isWorthTiles);
  });
  rewriteEach(Program, [](Builder &B, Operation *Op) {
    auto Contract = llvm::dyn_cast<ContractOp>(Op);
    return Contract ? toFold(B, Contract) : Value();
  });
  for (auto Tiled : Program.getOps<TiledOpInterface>())
    if (MatrixSizes Size = MatrixSizes::of(Tiled); Size.isPlain())
      if (!isOnEdges(Tiled->getOperand(0)) ||
          Size.widestRow() > WidestInRegisters)
        Tiled.setDense(true);
  prepareWeightsFirst(Program);
}
