// Zero times infinity must be zero here, and two ops see to it. A forward value
// that multiplies a gradient goes through `finite`: had it mattered, the loss
// would not be finite either. A slope that can be infinite where the value is
// not, such as that of sqrt at 0, multiplies through `chain`.

#include "passes/gradient/Derivatives.h"

#include "passes/support/Rewriting.h"

#include "llvm/ADT/TypeSwitch.h"

using namespace gnnc;
using namespace gnnc::gnn;

static Value finite(Builder &B, Value V) {
  return isKnownFinite(V) ? V : B.apply(Fn::Finite, V);
}

/// The slope of a function of one operand, from its input X and its result Y.
static Value slopeOf(Builder &B, Fn Function, Value X, Value Y) {
  auto C = [&](double Number) { return B.constant(Number); };
  switch (Function) {
  case Fn::Abs:
    return B.sub(B.apply(Fn::Gt, {X, C(0)}), B.apply(Fn::Lt, {X, C(0)}));
  case Fn::Exp:
    return Y;
  case Fn::Sqrt:
    return B.div(C(0.5), Y);
  case Fn::Rsqrt:
    return B.div(B.mul(C(-0.5), Y), X);
  case Fn::Sin:
    return B.apply(Fn::Cos, X);
  case Fn::Cos:
    return B.apply(Fn::Neg, B.apply(Fn::Sin, X));
  // These are made from X, since in the tails Y has rounded to its limit.
  case Fn::Tanh:
    return B.mul(C(4), B.apply(Fn::SigmoidSlope, B.mul(X, C(2))));
  case Fn::Sigmoid:
    return B.apply(Fn::SigmoidSlope, X);
  case Fn::Elu:
    return B.apply(Fn::Exp, B.apply(Fn::Minimum, {X, C(0)}));
  case Fn::Gelu:
    return B.apply(Fn::GeluSlope, X);
  case Fn::Silu:
    return B.apply(Fn::SiluSlope, X);
  case Fn::Softplus:
    return B.apply(Fn::Sigmoid, X);
  default:
    llvm_unreachable("not a smooth function of one operand");
  }
}

/// `G / X`, or 0 where `G` is. The reciprocal of a tiny `X` would overflow.
static Value divideGradient(Builder &B, Value G, Value X) {
  return B.where(G, B.div(G, X), B.constant(0));
}

/// Whether many numbers share the divisor, or it is that of a mean or softmax.
static bool hasCommonDivisor(ApplyOp Op) {
  Value Divisor = Op.getOperand(1);
  if (Divisor.getType() != Op.getType())
    return true;
  if (auto Gather = Divisor.getDefiningOp<GatherOp>())
    Divisor = Gather.getInput();
  ApplyOp Floor = definedBy(Divisor, Fn::Maximum);
  return Floor && splatOf(Floor.getOperand(1)) >= 0.5;
}

/// The share at the result's shape, before broadcasting is undone.
static Value pullBackApply(Builder &B, ApplyOp Op, unsigned Side, Value G) {
  Value X = Op.getOperand(Side), Zero = B.constant(0);
  Value Other = Op.getOperand(Side == 0 ? Op.getNumOperands() - 1 : 0);
  auto Chain = [&](Value A, Value Slope) {
    return B.apply(Fn::Chain, {A, Slope});
  };
  auto NegatedIfSecond = [&](Value V) {
    return Side == 0 ? V : B.apply(Fn::Neg, V);
  };
  switch (Op.getFn()) {
  case Fn::Neg:
    return B.apply(Fn::Neg, G);
  case Fn::Log:
    return divideGradient(B, G, X);
  case Fn::Log1p:
    return divideGradient(B, G, B.add(X, B.constant(1)));
  case Fn::Add:
  case Fn::Surrogate:
    return G;
  case Fn::Sub:
    return NegatedIfSecond(G);
  case Fn::Mul:
    return B.mul(G, finite(B, Other));
  case Fn::Chain:
    return Chain(G, Other);
  case Fn::Div: {
    if (!hasCommonDivisor(Op))
      return Side == 0 ? divideGradient(B, G, Other)
                       : Chain(G, B.apply(Fn::DivSlope, Op.getInputs()));
    // Through the quotient, so that the undivided sum need not be kept.
    Value Inverse = B.div(B.constant(1), Op.getOperand(1));
    if (Side == 1)
      G = B.sumTo(B.mul(G, finite(B, Op)), typeOf(X));
    return NegatedIfSecond(Chain(G, Inverse));
  }
  case Fn::Pow:
    return Chain(G, B.apply(Side == 0 ? Fn::BaseSlope : Fn::ExponentSlope,
                            Op.getInputs()));
  case Fn::ExpDiff:
  case Fn::ExpSub:
    return NegatedIfSecond(B.mul(G, finite(B, Op)));
  case Fn::Relu:
    return B.where(B.apply(Fn::Gt, {Op, Zero}), G, Zero);
  case Fn::LeakyRelu: {
    Value Positive = B.apply(Fn::Gt, {Op.getOperand(0), Zero});
    return B.where(Positive, Side == 0 ? G : Zero, B.mul(G, finite(B, Other)));
  }
  case Fn::Maximum:
  case Fn::Minimum: {
    Value Wins =
        B.apply(Op.getFn() == Fn::Maximum ? Fn::Gt : Fn::Lt, {X, Other});
    Value Ties = B.apply(Fn::Eq, {X, Other});
    return B.where(Wins, G, B.where(Ties, B.mul(G, B.constant(0.5)), Zero));
  }
  case Fn::Where:
    return Side == 1 ? B.where(Other, G, Zero) : B.where(Other, Zero, G);
  default:
    return Chain(G, slopeOf(B, Op.getFn(), X, Op));
  }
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

static Value pullBackFold(Builder &B, FoldOp Op, Value G) {
  Value X = Op.getInput();
  if (Op.getKind() == Reducer::Sum)
    return B.broadcast(G, setOf(X), shapeOf(X));
  Value Ties = B.apply(Fn::Eq, {X, Op});
  return B.where(Ties, B.div(G, B.fold(Reducer::Sum, Ties, Op.getAxis())),
                 B.constant(0));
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

Value gnn::pullBack(Builder &B, mlir::OpOperand &Operand, Value G) {
  unsigned Side = Operand.getOperandNumber();
  Value X = Operand.get();
  Value Share =
      llvm::TypeSwitch<Operation *, Value>(Operand.getOwner())
          .Case([&](ApplyOp Op) { return pullBackApply(B, Op, Side, G); })
          .Case([&](ContractOp Op) { return pullBackContract(B, Op, Side, G); })
          .Case([&](FoldOp Op) { return pullBackFold(B, Op, G); })
          .Case([&](SliceOp Op) { return pullBackSlice(B, Op, G); })
          .Case([&](ConcatOp Op) { return pullBackConcat(B, Op, Side, G); })
          .Case([&](TransposeOp Op) { return pullBackTranspose(B, Op, G); })
          .Case([&](ReshapeOp) { return B.reshape(G, shapeOf(X)); })
          .Case([&](RegroupOp) { return B.regroup(G, setOf(X), shapeOf(X)); })
          .Case([&](BroadcastOp) { return G; })
          .Case([&](TotalOp) { return B.broadcast(G, setOf(X), shapeOf(X)); })
          .Case([&](GatherOp Op) {
            return B.reduce(Reducer::Sum, G, Op.getMap());
          })
          .Case([&](ReduceOp Op) { return B.gather(G, Op.getMap()); })
          .Case([&](ExtremumOp Op) {
            Value Won =
                WonOp::create(B, X.getType(), Op.getWinner(), Op.getMap());
            return B.where(Won, B.gather(G, Op.getMap()), B.constant(0));
          })
          .Case([&](StoreOp Op) -> Value {
            return StoreOp::create(B, G.getType(), G,
                                   "it is the gradient of a carried value",
                                   MapAttr());
          })
          .DefaultUnreachable("an op with no derivative");
  return B.sumTo(Share, typeOf(X));
}
