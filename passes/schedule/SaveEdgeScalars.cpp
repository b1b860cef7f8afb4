// A few numbers for each edge are stored when they come from wide rows that one
// walk reads anyway and another would read only for them. In attention, the
// walk by source saves each score's gradient for the walk by destination.

#include "passes/Passes.h"
#include "passes/support/Limits.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/SetVector.h"

using namespace gnnc;
using namespace gnnc::gnn;

static bool isNarrow(Value V) { return widthOf(V) <= FewNumbers; }

/// Follows a narrow value for as long as it has one narrow user, which leaves
/// the least work to repeat.
static Value lastOfChain(Value V) {
  while (V.hasOneUse()) {
    Operation *User = *V.user_begin();
    if (!is<trait::RowWise>(User) || widthOf(User->getResult(0)) > widthOf(V))
      break;
    V = User->getResult(0);
  }
  return V;
}

/// The reductions that read `V`, directly or through other edge values.
static llvm::SetVector<Operation *> findReductions(Value V) {
  llvm::SetVector<Operation *> Reached(V.user_begin(), V.user_end());
  for (size_t I = 0; I < Reached.size(); ++I)
    if (Operation *Op = Reached[I]; Op->getNumResults() == 1 &&
                                    isOnEdges(Op->getResult(0)) &&
                                    !llvm::isa<StoreOp>(Op))
      Reached.insert_range(Op->getUsers());
  Reached.remove_if(
      [](Operation *Op) { return !is<trait::CombinesGroups>(Op); });
  return Reached;
}

/// Whether the op needs a wide edge value other than through `Except`.
static bool isWideWithout(Operation *Root, Value Except) {
  llvm::SetVector<Value> Reached(Root->operand_begin(), Root->operand_end());
  for (size_t I = 0; I < Reached.size(); ++I) {
    Value V = Reached[I];
    if (V == Except || !isOnEdges(V))
      continue;
    if (!isNarrow(V))
      return true;
    if (!V.getDefiningOp<StoreOp>())
      Reached.insert_range(V.getDefiningOp()->getOperands());
  }
  return false;
}

/// The walk that should store `V`, or null if storing spares no walk a gather.
static MapAttr chooseWalk(Value V) {
  llvm::SetVector<MapAttr> Narrow;
  for (Operation *Op : findReductions(V))
    if (!isWideWithout(Op, V))
      Narrow.insert(mapOf(Op));
  if (Narrow.size() < 2)
    return {};

  // The wide walk is the one that reads the same wide rows as `V` does.
  llvm::SetVector<Value> MadeFrom;
  MadeFrom.insert(V);
  MapAttr Wide;
  for (size_t I = 0; I < MadeFrom.size(); ++I) {
    Operation *Def = MadeFrom[I].getDefiningOp();
    if (!isOnEdges(MadeFrom[I]) || llvm::isa<StoreOp>(Def))
      continue;
    MadeFrom.insert_range(Def->getOperands());
    if (isNarrow(MadeFrom[I]) || Wide)
      continue;
    for (Operation *Op : findReductions(MadeFrom[I])) {
      auto Map = mapOf(Op);
      if (V.getDefiningOp()->isBeforeInBlock(Op) && Narrow.contains(Map) &&
          isWideWithout(Op, V))
        Wide = Map;
    }
  }
  return Wide;
}

void gnn::saveEdgeScalars(ProgramOp Program) {
  for (FoldOp Fold : llvm::to_vector(Program.getOps<FoldOp>())) {
    if (!isOnEdges(Fold) || arePairs(setOf(Fold)) || !isNarrow(Fold) ||
        widthOf(Fold.getInput()) < 4 * FewNumbers)
      continue;
    Value V = lastOfChain(Fold);
    MapAttr Walk = chooseWalk(V);
    // A partial walk would leave some rows unwritten.
    if (!Walk || Walk.isPartial())
      continue;
    Builder B(V.getDefiningOp());
    B.setInsertionPointAfterValue(V);
    auto Store = StoreOp::create(B, V.getType(), V,
                                 "it is a few numbers, and spares another walk "
                                 "the wide rows behind them",
                                 Walk);
    V.replaceAllUsesExcept(Store, Store);
  }
}
