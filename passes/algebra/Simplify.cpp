// Brings ops to the one spelling that the other passes expect.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Cost.h"
#include "passes/support/OneHots.h"
#include "passes/support/Rewriting.h"

#include "llvm/ADT/TypeSwitch.h"

#include <cmath>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::SmallVector;

static Value expandPower(Builder &B, Value Base, double Exponent) {
  // Each multiplication rounds, and higher powers would add up too many errors.
  constexpr double Lowest = -2, Highest = 4;
  if (Exponent == 0.5 || Exponent == -0.5)
    return B.apply(Exponent > 0 ? Fn::Sqrt : Fn::Rsqrt, Base);
  if (Exponent != std::trunc(Exponent) || Exponent < Lowest ||
      Exponent > Highest)
    return {};
  if (Exponent < 0)
    Base = B.div(B.constant(1), Base);
  Value Power = B.constant(1);
  for (int Left = static_cast<int>(std::abs(Exponent)); Left; Left /= 2) {
    if (Left % 2)
      Power = B.mul(Power, Base);
    if (Left > 1)
      Base = B.mul(Base, Base);
  }
  return Power;
}

/// x @ A + x @ B = x @ (A + B).
static Value mergeProducts(Builder &B, ApplyOp Op) {
  Value Lhs = Op.getOperand(0), Rhs = Op.getOperand(1);
  auto First = LinearMap::withSharedWeight(Lhs);
  auto Second = LinearMap::withSharedWeight(Rhs);
  if (!First || !Second || !Lhs.hasOneUse() || !Rhs.hasOneUse() ||
      First->Input != Second->Input || First->Axes != Second->Axes ||
      First->InputAxes != Second->InputAxes ||
      First->WeightAxes != Second->WeightAxes ||
      First->Weight.getType() != Second->Weight.getType())
    return {};
  First->Weight = B.apply(Op.getFn(), {First->Weight, Second->Weight});
  return (*First)(B, First->Input);
}

static Value simplifyApply(Builder &B, ApplyOp Op) {
  // The op broadcasts by itself, and on fewer elements if it goes first.
  SmallVector<Value> In(Op.getInputs());
  for (Value &Input : In)
    if (auto Broadcast = Input.getDefiningOp<BroadcastOp>())
      Input = Broadcast.getInput();

  Value Result;
  if (Op.getFn() == Fn::Finite && isKnownFinite(In[0]))
    Result = In[0];
  else if (Op.getFn() == Fn::Add || Op.getFn() == Fn::Sub)
    Result = mergeProducts(B, Op);
  else if (Op.getFn() == Fn::Pow)
    if (std::optional<double> Exponent = splatOf(In[1]))
      Result = expandPower(B, In[0], *Exponent);
  if (!Result)
    Result = B.apply(Op.getFn(), In);
  return B.broadcast(Result, setOf(Op), shapeOf(Op));
}

/// A dot product with a shared value is a linear map like any other.
static Value simplifyFold(Builder &B, FoldOp Op) {
  ApplyOp Mul = definedBy(Op.getInput(), Fn::Mul);
  if (Op.getKind() != Reducer::Sum || !Mul || !Mul->hasOneUse() ||
      !setOf(Mul.getOperand(0)) == !setOf(Mul.getOperand(1)))
    return {};
  int64_t Rank = shapeOf(Op).size(), Summed = Op.getAxis();
  SmallVector<Shape, 2> Labels(2), Dims(2);
  for (auto [Side, Operand] : llvm::enumerate(Mul.getOperands())) {
    int64_t Label = Rank - shapeOf(Operand).size();
    for (int64_t Size : shapeOf(Operand)) {
      if (Size > 1) {
        Labels[Side].push_back(Label);
        Dims[Side].push_back(Size);
      }
      ++Label;
    }
    if (!llvm::is_contained(Labels[Side], Summed))
      return {};
  }
  Shape Axes;
  for (auto [Label, Size] : llvm::enumerate(shapeOf(Op)))
    if (Size > 1)
      Axes.push_back(Label);
  return B.reshape(B.contract(B.reshape(Mul.getOperand(0), Dims[0]), Labels[0],
                              B.reshape(Mul.getOperand(1), Dims[1]), Labels[1],
                              Axes),
                   shapeOf(Op));
}

static Value simplifyContract(Builder &B, ContractOp Op) {
  auto Product = LinearMap::withSharedWeight(Op);
  Value Rows = Product ? lookUpOneHot(B, *Product) : Value();
  if (Rows)
    noteChoice(Op, "the product with a one-hot row of " +
                       llvm::Twine(widthOf(Product->Input)) + " is a look-up");
  return Rows;
}

/// A gradient may have asked which row wins the same reduction.
static Value simplifyReduce(ReduceOp Op) {
  if (!picksATerm(Op.getKind()))
    return {};
  for (Operation *User : Op.getInput().getUsers())
    if (auto Same = dyn_cast<ExtremumOp>(User);
        Same && Same.getKind() == Op.getKind() &&
        Same.getMap() == Op.getMap() && Same->isBeforeInBlock(Op))
      return Same.getValue();
  return {};
}

/// A slice that lies within one part of a concat needs none of the others.
static Value simplifySlice(Builder &B, SliceOp Op) {
  auto Concat = Op.getInput().getDefiningOp<ConcatOp>();
  if (!Concat || Concat.getAxis() != Op.getAxis())
    return {};
  int64_t Axis = Op.getAxis(), Start = Op.getStart(), Size = shapeOf(Op)[Axis];
  for (Value Part : Concat.getInputs()) {
    if (Start >= 0 && Start + Size <= shapeOf(Part)[Axis])
      return B.broadcast(B.slice(Part, Axis, Start, Start + Size), setOf(Op),
                         shapeOf(Op));
    Start -= shapeOf(Part)[Axis];
  }
  return {};
}

static Value simplifyReshape(Builder &B, ReshapeOp Op) {
  // A picked weight stays a gather, which later passes look for.
  auto Gather = Op.getInput().getDefiningOp<GatherOp>();
  if (Gather && isRange(setOf(Gather.getInput())))
    return B.gather(B.reshape(Gather.getInput(), shapeOf(Op)), Gather.getMap());
  return B.reshape(Op.getInput(), shapeOf(Op));
}

/// A value that a derived edge takes from its original is computed again on the
/// derived edge, so that it need not be stored.
static Value computeOnDerivedEdges(Builder &B, GatherOp Root) {
  MapAttr Origin = Root.getMap();
  llvm::DenseMap<Value, Value> Derived;
  SmallVector<Value> Pending{Root.getInput()};
  while (!Pending.empty()) {
    Value V = Pending.back(), Result;
    Operation *Op = V.getDefiningOp();
    if (Derived.contains(V)) {
      Pending.pop_back();
      continue;
    }
    if (auto Gather = dyn_cast<GatherOp>(Op)) {
      Result = B.gather(Gather.getInput(),
                        MapAttr::compose(Origin, Gather.getMap()));
    } else if (auto Index = dyn_cast<IndexOp>(Op)) {
      Result = B.index(MapAttr::compose(Origin, Index.getMap()));
    } else if (!setOf(V) || !is<trait::RowWise>(Op)) {
      Result = B.gather(V, Origin);
    } else {
      size_t Before = Pending.size();
      llvm::copy_if(Op->getOperands(), std::back_inserter(Pending),
                    [&](Value Operand) { return !Derived.contains(Operand); });
      if (Pending.size() > Before)
        continue;
      Result =
          repeatOn(B, Op, llvm::map_to_vector(Op->getOperands(), [&](Value X) {
                     return Derived.lookup(X);
                   }));
      Result = B.broadcast(Result, Origin.getFrom(), shapeOf(V));
    }
    Derived[V] = Result;
  }
  return Derived.lookup(Root.getInput());
}

static Value simplifyGather(Builder &B, GatherOp Op) {
  if (auto Broadcast = Op.getInput().getDefiningOp<BroadcastOp>())
    return B.broadcast(B.gather(Broadcast.getInput(), Op.getMap()), setOf(Op),
                       shapeOf(Op));
  if (isOnEdges(Op.getInput()))
    return computeOnDerivedEdges(B, Op);
  // Picking a weight for each node and then gathering it would store it.
  auto Inner = Op.getInput().getDefiningOp<GatherOp>();
  if (Inner && isRange(setOf(Inner.getInput())))
    return B.gather(Inner.getInput(),
                    MapAttr::compose(Op.getMap(), Inner.getMap()));
  return {};
}

void gnn::simplify(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Any) {
    return llvm::TypeSwitch<Operation *, Value>(Any)
        .Case([&](ApplyOp Op) { return simplifyApply(B, Op); })
        .Case([&](FoldOp Op) { return simplifyFold(B, Op); })
        .Case([&](ContractOp Op) { return simplifyContract(B, Op); })
        .Case([&](ReduceOp Op) { return simplifyReduce(Op); })
        .Case([&](SliceOp Op) { return simplifySlice(B, Op); })
        .Case([&](ReshapeOp Op) { return simplifyReshape(B, Op); })
        .Case([&](GatherOp Op) { return simplifyGather(B, Op); })
        .Case([&](BroadcastOp Op) {
          return B.broadcast(Op.getInput(), setOf(Op), shapeOf(Op));
        })
        .Default(Value());
  });
}
