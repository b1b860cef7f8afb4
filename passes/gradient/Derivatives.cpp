// The rules use only ops that have rules, so a gradient can be differentiated
// in turn. FunctionRules.cpp says how they keep a gradient of 0 at 0.

#include "passes/gradient/Derivatives.h"

#include "dialect/Visit.h"
#include "passes/gradient/FunctionRules.h"
#include "passes/support/Peers.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// `V`, with 0 on the rows that `Map` sends nowhere. `Map` may be null.
static Value whereMapped(Builder &B, Value V, MapAttr Map) {
  // Combinations are formed only if every row that counts is in one.
  if (!Map || !Map.isPartial() || Map.getKind() == MapKind::CombinationOf)
    return V;
  Value Zero = B.constant(0);
  return B.where(B.apply(Fn::Ge, {B.index(Map), Zero}), V, Zero);
}

/// Gives each group's gradient to the one row that won.
static Value toWinners(Builder &B, ExtremumOp Op, Value G) {
  Value Won =
      WonOp::create(B, Op.getInput().getType(), Op.getWinner(), Op.getMap());
  return B.where(Won, B.gather(G, Op.getMap()), B.constant(0));
}

/// It goes just before `Op`, which `simplify` then merges into it.
static ExtremumOp findWinners(Operation *Op, Reducer Kind) {
  Builder B(Op);
  Value Best = Op->getResult(0);
  auto Winners =
      RowsType::get(B.getContext(), setOf(Best), shapeOf(Best), B.getI32Type());
  return ExtremumOp::create(B, Best.getType(), Winners, Kind, Op->getOperand(0),
                            mapOf(Op));
}

/// For the first result of an op that combines `Among` by `Kind`.
static Value pullBackReducer(Builder &B, Operation *Op, Reducer Kind,
                             Peers Among, Value G) {
  Value X = Op->getOperand(0);
  switch (Kind) {
  case Reducer::Sum:
    return B.broadcast(whereMapped(B, Among.spread(B, G), Among.Map), setOf(X),
                       shapeOf(X));
  case Reducer::Max:
  case Reducer::Min: {
    if (Among.Map)
      return toWinners(B, findWinners(Op, Kind), G);
    Value Ties = B.apply(Fn::Eq, {X, Op->getResult(0)});
    return B.where(Ties, B.div(G, Among.combine(B, Reducer::Sum, Ties)),
                   B.constant(0));
  }
  case Reducer::LogSumExp: {
    // The slopes are a softmax. As exp(x - result), they would magnify the
    // rounding of a large result.
    auto [Weights, Sum] = Among.softmaxParts(B, X);
    Value Each = Among.spread(B, B.apply(Fn::ChainDiv, {G, Sum}));
    return whereMapped(B, B.apply(Fn::Chain, {Each, Weights}), Among.Map);
  }
  }
  fail("an unknown reducer");
}

static Value pullBackSoftmax(Builder &B, SoftmaxOp Op, Value G) {
  Peers Among{Op.getMap()};
  Value Weights = finite(B, Op);
  Value Mean = Among.combine(B, Reducer::Sum, B.mul(G, Weights));
  return B.mul(B.sub(G, Among.spread(B, Mean)), Weights);
}

static Value pullBackSoftmaxSum(Builder &B, SoftmaxSumOp Op,
                                mlir::OpResult Result, unsigned Side, Value G) {
  unsigned Number = Result.getResultNumber();
  if (Side != 0 && Side != Number)
    return {};
  Peers Among{Op.getMap()};
  if (Number == 0)
    return pullBackReducer(B, Op, Reducer::Max, Among, G);
  Value Weights =
      B.apply(Fn::ExpDiff, {Op.getScores(), Among.spread(B, Op.getMax())});
  Value Share =
      whereMapped(B, B.mul(Among.spread(B, G), finite(B, Weights)), Among.Map);
  if (Side == Number)
    return Share;
  // A larger maximum shrinks every weight.
  Value OfMax = B.sumTo(B.mul(G, finite(B, Result)), typeOf(Op.getMax()));
  Value Own = B.sumTo(B.mul(Share, finite(B, Op.getOperand(Number))),
                      typeOf(Op.getScores()));
  return B.sub(Own, pullBackReducer(B, Op, Reducer::Max, Among, OfMax));
}

/// Every rank goes on from the sum of the shares, and has its own share of the
/// gradient in that.
static Value pullBackTotal(Builder &B, TotalOp Op, Value G) {
  if (Op.getAcrossRanks() == RankSum::Shares)
    G = B.acrossRanks(RankSum::Shares, G, Op.getDividedAsAttr());
  return B.broadcast(G, setOf(Op.getInput()), shapeOf(Op.getInput()));
}

/// Multiplies rows by a weight, or by its transpose.
static Value multiply(Builder &B, Value Rows, Value Weight, bool Transposed,
                      MapAttr Map) {
  if (Transposed)
    Weight = B.transpose(Weight, {0, 2, 1});
  RowsType Type = B.rows(
      setOf(Rows), {shapeOf(Rows)[0], shapeOf(Rows)[1], shapeOf(Weight)[2]});
  return whereMapped(
      B, ProductOp::create(B, Type, Rows, Weight, Map, mlir::TypeAttr()), Map);
}

static Value pullBackProduct(Builder &B, ProductOp Op, unsigned Side, Value G) {
  bool Turned = Op.getTransposed();
  if (Side == 0)
    return multiply(B, G, Op.getWeight(), !Turned, Op.getMapAttr());
  Shape Dims(shapeOf(Op.getWeight()));
  if (Turned)
    std::swap(Dims[1], Dims[2]);
  Value Sum =
      OuterSumOp::create(B, B.rows(setOf(Op.getWeight()), Dims), Op.getInput(),
                         G, Op.getMapAttr(), mlir::TypeAttr());
  return Turned ? B.transpose(Sum, {0, 2, 1}) : Sum;
}

static Value pullBackOuterSum(Builder &B, OuterSumOp Op, unsigned Side,
                              Value G) {
  return multiply(B, finite(B, Side == 0 ? Op.getRhs() : Op.getLhs()), G,
                  /*Transposed=*/Side == 0, Op.getMapAttr());
}

static Value pullBackContract(Builder &B, ContractOp Op, unsigned Side,
                              Value G) {
  ShapeRef Own = Op.getLhsAxes(), Others = Op.getRhsAxes();
  if (Side == 1)
    std::swap(Own, Others);
  Value Other = Op->getOperand(1 - Side);
  // A shared weight that is not finite spoils every row, and so the loss.
  auto Picked = Other.getDefiningOp<GatherOp>();
  if (setOf(Other) && !(Picked && isRange(Picked.getMap().getTo())))
    Other = finite(B, Other);
  return B.contract(Other, Others, G, Op.getAxes(), Own);
}

static Value pullBackSlice(Builder &B, SliceOp Op, Value G) {
  int64_t Axis = Op.getAxis(), Start = Op.getStart();
  llvm::SmallVector<Value> Parts;
  auto Pad = [&](int64_t Size) {
    Shape Dims(shapeOf(Op));
    Dims[Axis] = Size;
    if (Size > 0)
      Parts.push_back(B.constant(0, Dims));
  };
  Pad(Start);
  Parts.push_back(G);
  Pad(shapeOf(Op.getInput())[Axis] - Start - shapeOf(Op)[Axis]);
  return B.concat(Parts, Axis);
}

static Value pullBackConcat(Builder &B, ConcatOp Op, unsigned Part, Value G) {
  int64_t Axis = Op.getAxis(), Start = 0;
  for (Value Earlier : Op.getInputs().take_front(Part))
    Start += shapeOf(Earlier)[Axis];
  return B.slice(G, Axis, Start, Start + shapeOf(Op.getOperand(Part))[Axis]);
}

static Value pullBackTranspose(Builder &B, TransposeOp Op, Value G) {
  Shape Inverse(Op.getOrder().size());
  for (auto [Axis, From] : llvm::enumerate(Op.getOrder()))
    Inverse[From] = Axis;
  return B.transpose(G, Inverse);
}

Value gnn::pullBack(Builder &B, mlir::OpResult Result, mlir::OpOperand &Operand,
                    Value G) {
  ensure(G.getType() == Result.getType(), "a gradient has its value's type");
  unsigned Side = Operand.getOperandNumber();
  Value X = Operand.get();
  Value Share = visitOp<trait::Differentiable, Value>(
      Operand.getOwner(),
      [&](ApplyOp Op) { return pullBackFunction(B, Op, Side, G); },
      [&](ContractOp Op) { return pullBackContract(B, Op, Side, G); },
      [&](ProductOp Op) { return pullBackProduct(B, Op, Side, G); },
      [&](OuterSumOp Op) { return pullBackOuterSum(B, Op, Side, G); },
      [&](FoldOp Op) {
        return pullBackReducer(B, Op, Op.getKind(), Peers::of(Op), G);
      },
      [&](ReduceOp Op) {
        return pullBackReducer(B, Op, Op.getKind(), {Op.getMap()}, G);
      },
      [&](ExtremumOp Op) { return toWinners(B, Op, G); },
      [&](SoftmaxOp Op) { return pullBackSoftmax(B, Op, G); },
      [&](SoftmaxSumOp Op) {
        return pullBackSoftmaxSum(B, Op, Result, Side, G);
      },
      [&](TotalOp Op) { return pullBackTotal(B, Op, G); },
      [&](VariableOp) { return G; },
      [&](OneOf<RankOp, GradientOp> auto) -> Value {
        fail("an op with no derivative was given a gradient");
      },
      [&](GatherOp Op) { return B.reduce(Reducer::Sum, G, Op.getMap()); },
      [&](SliceOp Op) { return pullBackSlice(B, Op, G); },
      [&](ConcatOp Op) { return pullBackConcat(B, Op, Side, G); },
      [&](TransposeOp Op) { return pullBackTranspose(B, Op, G); },
      [&](ReshapeOp) { return B.reshape(G, shapeOf(X)); },
      [&](RegroupOp) { return B.regroup(G, setOf(X), shapeOf(X)); },
      [&](BroadcastOp) { return G; },
      // It is constant between the points where another row wins.
      [&](WonOp) { return Value(); },
      [&](StoreOp) -> Value {
        return StoreOp::create(B, G.getType(), G,
                               "it is the gradient of a carried value",
                               MapAttr());
      });
  return Share ? B.sumTo(Share, typeOf(X)) : Share;
}
