#include "passes/support/Chains.h"

#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// Bounds the work on a long chain, which each of its links starts again.
static constexpr size_t MostTerms = 32;

static Terms flatten(Value Root, Fn Join, Fn InverseJoin) {
  Terms Done, Pending{{Root}};
  while (!Pending.empty()) {
    Term Next = Pending.pop_back_val();
    Value V = Next.Operand;
    auto Apply = V.getDefiningOp<ApplyOp>();
    bool Opens =
        Apply && (Apply.getFn() == Join || Apply.getFn() == InverseJoin) &&
        setOf(V) == setOf(Root) && Done.size() + Pending.size() < MostTerms &&
        (V == Root || V.hasOneUse() || widthOf(V) < widthOf(Root));
    if (!Opens) {
      Done.push_back(Next);
      continue;
    }
    Pending.push_back({Apply.getOperand(1),
                       Next.Inverse != (Apply.getFn() == InverseJoin),
                       Apply.getLoc()});
    Pending.push_back({Apply.getOperand(0), Next.Inverse, Apply.getLoc()});
  }
  return Done;
}

Terms gnn::factorsOf(Value V) { return flatten(V, Fn::Mul, Fn::Div); }

Terms gnn::addendsOf(Value V) { return flatten(V, Fn::Add, Fn::Sub); }

Value gnn::joinTerm(Builder &B, Value To, const Term &Next, Fn Join,
                    Fn InverseJoin) {
  mlir::Location Outer = B.getLoc();
  B.setLoc(Next.Place ? movedTo(Outer, Next.Place) : Outer);
  Value Result = B.apply(Next.Inverse ? InverseJoin : Join, {To, Next.Operand});
  B.setLoc(Outer);
  return Result;
}

static Value join(Builder &B, const Terms &Given, Fn Join, Fn InverseJoin,
                  double Neutral) {
  auto Before = [](const Term &A, const Term &C) {
    return std::pair(widthOf(A.Operand), A.Inverse) <
           std::pair(widthOf(C.Operand), C.Inverse);
  };
  Terms List;
  for (const Term &Next : Given)
    List.insert(llvm::upper_bound(List, Next, Before), Next);
  bool Starts = !List.empty() && !List.front().Inverse;
  Value Result = Starts ? List.front().Operand : B.constant(Neutral);
  for (const Term &Next : llvm::drop_begin(List, Starts))
    Result = joinTerm(B, Result, Next, Join, InverseJoin);
  return Result;
}

Value gnn::productOf(Builder &B, const Terms &Factors) {
  return join(B, Factors, Fn::Mul, Fn::Div, 1);
}

Value gnn::sumOf(Builder &B, const Terms &Addends) {
  return join(B, Addends, Fn::Add, Fn::Sub, 0);
}

static std::optional<LinearMap>
asLinearMap(Value V, llvm::function_ref<bool(Value)> IsWeight) {
  auto Op = V.getDefiningOp<ContractOp>();
  if (!Op)
    return std::nullopt;
  Shape Left(Op.getLhsAxes()), Right(Op.getRhsAxes()), Axes(Op.getAxes());
  if (setOf(Op.getLhs()) && IsWeight(Op.getRhs()))
    return LinearMap{Op.getLhs(), Op.getRhs(), Left, Right, Axes};
  if (setOf(Op.getRhs()) && IsWeight(Op.getLhs()))
    return LinearMap{Op.getRhs(), Op.getLhs(), Right, Left, Axes};
  return std::nullopt;
}

std::optional<LinearMap> LinearMap::withSharedWeight(Value V) {
  return asLinearMap(V, [](Value Weight) { return !setOf(Weight); });
}

/// Smaller weights are as cheap to read for each row as the row itself.
static bool isMatrix(Value Weight) {
  constexpr int64_t LeastMatrix = 64;
  return shapeOf(Weight).size() > 1 && widthOf(Weight) >= LeastMatrix;
}

std::optional<LinearMap> LinearMap::withPickedWeight(Value V) {
  return asLinearMap(V, [](Value Weight) {
    auto Gather = Weight.getDefiningOp<GatherOp>();
    return Gather && isRange(Gather.getMap().getTo()) && isMatrix(Weight);
  });
}

std::optional<LinearMap> LinearMap::withGatheredWeight(Value V) {
  return asLinearMap(V, [&](Value Weight) {
    Value Gathered = withoutReshapes(Weight);
    if (ApplyOp Finite = definedBy(Gathered, Fn::Finite))
      Gathered = withoutReshapes(Finite.getOperand(0));
    return isOnEdges(Weight) && isMatrix(Weight) &&
           Gathered.getDefiningOp<GatherOp>() &&
           llvm::all_of(V.getDefiningOp()->getOperands(), [&](Value Operand) {
             return widthOf(Operand) <= widthOf(Weight);
           });
  });
}

Value LinearMap::weightByInput(Builder &B) const {
  Shape Order;
  for (int64_t Label : llvm::concat<const int64_t>(InputAxes, Axes))
    Order.push_back(llvm::find(WeightAxes, Label) - WeightAxes.begin());
  return B.transpose(Weight, Order);
}
