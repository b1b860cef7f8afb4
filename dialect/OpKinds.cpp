#include "dialect/OpKinds.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;

MapAttr gnn::mapOf(Operation *Op) {
  auto Mapped = dyn_cast<MappedOpInterface>(Op);
  return Mapped ? Mapped.getMapAttr() : MapAttr();
}

SetAttr gnn::builtSetOf(Operation *Op) {
  SetAttr Set;
  if (auto Build = dyn_cast<BuildOp>(Op))
    Set = Build.getSet().getBase() ? Build.getSet().getBase()
                                   : Build.getSet().getDestinationSet();
  else if (MapAttr Map = mapOf(Op))
    Set = Map.getFrom();
  else if (Op->getNumResults() > 0)
    Set = setOf(Op->getResult(0));
  return Set ? Set.getBuilt() : SetAttr();
}

MapAttr gnn::walkOf(Operation *Op) {
  bool Walks = is<trait::CombinesGroups>(Op) || is<trait::SumsRows>(Op) ||
               (isTiled(Op) && !isOnEdges(Op->getResult(0)));
  return Walks ? mapOf(Op) : MapAttr();
}

std::optional<Fn> gnn::functionOf(Operation *Op) {
  if (auto Apply = dyn_cast<ApplyOp>(Op))
    return Apply.getFn();
  if (auto Reduction = dyn_cast<ReductionOpInterface>(Op))
    return recordOf(Reduction.getKind()).Combine;
  return std::nullopt;
}

bool gnn::isDense(Operation *Op) {
  return isTiled(Op) && llvm::cast<TiledOpInterface>(Op).getDense();
}

bool gnn::onlyMoves(Operation *Op) {
  return is<trait::CopiesElements>(Op) && Op->getNumOperands() == 1;
}

bool gnn::sumsWithinRow(Operation *Op) {
  return is<trait::RowWise>(Op) && is<trait::MixesColumns>(Op) &&
         !is<trait::CopiesElements>(Op);
}

bool gnn::sumsTerms(Operation *Op) {
  auto Contract = dyn_cast<ContractOp>(Op);
  return Contract ? Contract.getMultiplications() > widthOf(Contract)
                  : llvm::isa<FoldOp>(Op);
}

bool gnn::keepsColumnsApart(Operation *Op, int64_t Wide) {
  auto Values = llvm::concat<Value>(Op->getOperands(), Op->getResults());
  if (isTiled(Op))
    return false;
  // Each strip repeats the narrow work, and a total may be taken only once.
  if (llvm::none_of(Values, [&](Value V) { return widthOf(V) == Wide; }))
    return !llvm::isa<TotalOp>(Op);
  return is<trait::KeepsColumns>(Op) && llvm::all_of(Values, [&](Value V) {
           return widthOf(V) == Wide || widthOf(V) == 1;
         });
}

bool gnn::isRepeated(Operation *Op) {
  Value Result = Op->getResult(0);
  if (is<trait::View>(Op) || !setOf(Result) || isOnEdges(Result))
    return true;
  auto Apply = dyn_cast<ApplyOp>(Op);
  if (!Apply || Apply.getFn() == Fn::Finite)
    return static_cast<bool>(Apply);
  // A one-hot row is made from its one number.
  return Apply.getFn() == Fn::Eq &&
         llvm::all_of(Op->getOperands(), [&](Value Operand) {
           return !setOf(Operand) || widthOf(Operand) < widthOf(Result);
         });
}

Value gnn::storageOf(Value V) {
  while (is<trait::SharesMemory>(V.getDefiningOp()))
    V = V.getDefiningOp()->getOperand(0);
  return V;
}
