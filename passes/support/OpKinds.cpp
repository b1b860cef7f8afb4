#include "passes/support/OpKinds.h"

#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

bool gnn::isMemory(Operation *Op) {
  return isa<FieldOp, ParamOp, StatisticOp, CountOp, InputOp, RegroupOp>(Op);
}

bool gnn::isDense(Operation *Op) {
  return isa<ProductOp, OuterSumOp>(Op) && !Op->hasAttr("map") &&
         !isOnEdges(Op->getOperand(0)) && shapeOf(Op->getOperand(0))[1] == 1;
}

MapAttr gnn::walkOf(Operation *Op) {
  bool Walks = isa<ReduceOp, ExtremumOp, SoftmaxSumOp, OuterSumOp>(Op) ||
               (isa<ProductOp>(Op) && !isOnEdges(Op->getResult(0)));
  return Walks ? Op->getAttrOfType<MapAttr>("map") : MapAttr();
}

bool gnn::isView(Operation *Op) {
  return isa<ConstantOp, IndexOp, GatherOp, ReshapeOp, BroadcastOp, ConcatOp,
             SliceOp, MaskOp, WonOp>(Op);
}

bool gnn::isRepeated(Operation *Op) {
  Value Result = Op->getResult(0);
  if (isView(Op) || !setOf(Result) || isOnEdges(Result))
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
  while (llvm::isa_and_nonnull<ReshapeOp, RegroupOp>(V.getDefiningOp()))
    V = V.getDefiningOp()->getOperand(0);
  return V;
}
