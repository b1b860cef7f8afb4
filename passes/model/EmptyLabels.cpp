#include "passes/model/EmptyLabels.h"

#include "dialect/Visit.h"

using namespace gnnc::gnn;
using llvm::cast;
using llvm::dyn_cast;

EmptyLabels::EmptyLabels(mlir::ArrayAttr Names) {
  Labels.insert_range(Names.getAsValueRange<mlir::StringAttr>());
}

bool EmptyLabels::isLabel(SetAttr Set, llvm::StringRef Field) const {
  return Labels.contains((Set.getTableName() + "." + Field).str());
}

bool EmptyLabels::readsLabel(MapAttr Map) const {
  if (Map.getKind() == MapKind::Compose)
    return readsLabel(cast<MapAttr>(Map.getParts()[1]));
  return Map.getKind() == MapKind::Field &&
         isLabel(Map.getFrom(), Map.getName());
}

Value EmptyLabels::maskOrZero(Builder &B, Value V) const {
  if (Value Mask = maskOf(V))
    return Mask;
  return B.broadcast(B.constant(0), setOf(V), shapeOf(V));
}

/// Masks are sums of zeros and ones, so "either" is an addition.
Value EmptyLabels::propagate(Builder &B, Operation *Op) const {
  auto In = llvm::map_to_vector(Op->getOperands(),
                                [&](Value V) { return maskOrZero(B, V); });
  auto Move = [&] {
    Operation *Copy = B.clone(*Op);
    Copy->setOperands(In);
    return Copy->getResult(0);
  };
  return visitOp<trait::InModel, Value>(
      Op,
      [&](ApplyOp Apply) {
        if (Apply.getFn() == Fn::Where)
          return B.add(In[0], B.where(Op->getOperand(0), In[1], In[2]));
        Value Any = In[0];
        for (Value Mask : llvm::drop_begin(In))
          Any = B.add(Any, Mask);
        return Any;
      },
      [&](ContractOp Contract) {
        auto Spread = [&](Value Lhs, Value Rhs) {
          return B.contract(Lhs, Contract.getLhsAxes(), Rhs,
                            Contract.getRhsAxes(), Contract.getAxes());
        };
        return B.add(Spread(In[0], B.constant(1, shapeOf(In[1]))),
                     Spread(B.constant(1, shapeOf(In[0])), In[1]));
      },
      [&](FoldOp Fold) { return B.fold(Reducer::Sum, In[0], Fold.getAxis()); },
      [&](ReduceOp Reduce) {
        return B.reduce(Reducer::Sum, In[0], Reduce.getMap());
      },
      [&](SoftmaxOp Softmax) {
        return B.gather(B.reduce(Reducer::Sum, In[0], Softmax.getMap()),
                        Softmax.getMap());
      },
      [&](OneOf<DropoutOp, BatchNormOp, VariableOp, RankOp> auto) {
        return In[0];
      },
      // A term with an empty label is computed with 0 in its place.
      [&](GradientOp) { return Value(); }, [&](TotalOp) { return Move(); },
      [&](Having<trait::CopiesElements> auto) { return Move(); },
      [&](Having<trait::Leaf> auto) { return Value(); },
      [&](Having<mlir::OpTrait::ZeroResults> auto) { return Value(); });
}

void EmptyLabels::visit(Operation *Op) {
  if (Op->getNumResults() == 0)
    return;
  Value Result = Op->getResult(0);
  Builder B(Op);
  B.setInsertionPointAfter(Op);

  if (auto Field = dyn_cast<FieldOp>(Op)) {
    if (!isLabel(setOf(Result), Field.getName()))
      return;
    Field.setLabel(true);
    Value Raw = B.clone(*Op)->getResult(0);
    Value Mask = B.apply(Fn::Ne, {Raw, Raw});
    Value Filled = B.where(Mask, B.constant(0), Raw);
    Result.replaceAllUsesWith(Filled);
    Masks[Filled] = Mask;
    return;
  }

  Value Mask;
  if (llvm::any_of(Op->getOperands(), [&](Value V) { return maskOf(V); }))
    Mask = propagate(B, Op);
  auto Map = mapOf(Op);
  if (Map && is<trait::View>(Op) && readsLabel(Map)) {
    Value Absent = B.apply(Fn::Lt, {B.index(Map), B.constant(0)});
    Mask = Mask ? B.add(Mask, Absent) : Absent;
  }
  if (Mask)
    Masks[Result] = B.broadcast(Mask, setOf(Result), shapeOf(Result));
}
