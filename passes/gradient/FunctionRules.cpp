// Zero times infinity must be zero here, and three functions see to it. A
// forward value that multiplies a gradient goes through `finite`: had it
// mattered, the loss would not be finite either. A slope that can be infinite
// where the value is not, such as that of sqrt at 0, multiplies through `chain`
// or divides through `chain_div`.
//
// A rule must be differentiable in the gradient too, also where that is 0. So
// none chooses by it with `where`.

#include "passes/gradient/FunctionRules.h"

#include "passes/support/Rewriting.h"

#include <numbers>

using namespace gnnc;
using namespace gnnc::gnn;

Value gnn::finite(Builder &B, Value V) {
  return isKnownFinite(V) ? V : B.apply(Fn::Finite, V);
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

Value gnn::pullBackFunction(Builder &B, ApplyOp Op, unsigned Side, Value G) {
  // The operand, the result, and the first or else the last operand.
  Value X = Op.getOperand(Side), Y = Op, Zero = B.constant(0);
  Value Other = Op.getOperand(Side == 0 ? Op.getNumOperands() - 1 : 0);
  auto C = [&](double Number) { return B.constant(Number); };
  auto F = [&](Fn Function, auto... In) {
    return B.apply(Function, llvm::ArrayRef<Value>{In...});
  };
  auto Times = [&](Value Slope) { return F(Fn::Chain, G, Slope); };
  // The reciprocal of a tiny divisor would overflow.
  auto Over = [&](Value Divisor) { return F(Fn::ChainDiv, G, Divisor); };
  auto NegatedIfSecond = [&](Value V) { return Side == 0 ? V : F(Fn::Neg, V); };
  // The slope of a ^ b, once in each operand.
  auto MixedSlope = [&](Value Base, Value Exponent) {
    Value Lower = B.sub(Exponent, C(1));
    return B.add(F(Fn::Pow, Base, Lower),
                 F(Fn::Chain, Exponent, F(Fn::ExponentSlope, Base, Lower)));
  };

  switch (Op.getFn()) {
  case Fn::Neg:
    return F(Fn::Neg, G);
  case Fn::Add:
  case Fn::Surrogate:
    return G;
  case Fn::Sub:
    return NegatedIfSecond(G);
  case Fn::Mul:
    return B.mul(G, finite(B, Other));
  case Fn::Div: {
    if (!hasCommonDivisor(Op))
      return Side == 0 ? Over(Other) : Times(F(Fn::DivSlope, Other, X));
    // Through the quotient, so that the undivided sum need not be kept.
    Value Inverse = B.div(C(1), Op.getOperand(1));
    if (Side == 1)
      G = B.sumTo(B.mul(G, finite(B, Y)), typeOf(X));
    return NegatedIfSecond(Times(Inverse));
  }
  case Fn::Pow:
    return Times(
        B.apply(Side == 0 ? Fn::BaseSlope : Fn::ExponentSlope, Op.getInputs()));
  case Fn::Where:
    return Side == 1 ? B.where(Other, G, Zero) : B.where(Other, Zero, G);
  case Fn::Maximum:
  case Fn::Minimum: {
    Value Wins = F(Op.getFn() == Fn::Maximum ? Fn::Gt : Fn::Lt, X, Other);
    Value Ties = F(Fn::Eq, X, Other);
    return B.where(Wins, G, B.where(Ties, B.mul(G, C(0.5)), Zero));
  }
  case Fn::Abs:
    return Times(B.sub(F(Fn::Gt, X, Zero), F(Fn::Lt, X, Zero)));

  case Fn::Sqrt:
    return Times(B.div(C(0.5), Y));
  case Fn::Rsqrt:
    return Times(B.div(B.mul(C(-0.5), Y), X));
  case Fn::Exp:
    return Times(Y);
  case Fn::Log:
    return Over(X);
  case Fn::Log1p:
    return Over(B.add(X, C(1)));
  case Fn::Sin:
    return Times(F(Fn::Cos, X));
  case Fn::Cos:
    return Times(F(Fn::Neg, F(Fn::Sin, X)));
  case Fn::Acos:
    // 1 - x^2 would cancel near the ends.
    return Times(
        B.div(C(-1), F(Fn::Sqrt, B.mul(B.sub(C(1), X), B.add(C(1), X)))));
  case Fn::Atan2:
    return NegatedIfSecond(Times(F(Fn::Atan2Slope, X, Other)));

  case Fn::Relu:
    return B.where(F(Fn::Gt, Y, Zero), G, Zero);
  case Fn::LeakyRelu: {
    Value Positive = F(Fn::Gt, Op.getOperand(0), Zero);
    return B.where(Positive, Side == 0 ? G : Zero, B.mul(G, finite(B, Other)));
  }
  // These are made from X, since in the tails Y has rounded to its limit.
  case Fn::Tanh:
    return Times(B.mul(C(4), F(Fn::SigmoidSlope, B.mul(X, C(2)))));
  case Fn::Sigmoid:
    return Times(F(Fn::SigmoidSlope, X));
  case Fn::Elu:
    return Times(F(Fn::Exp, F(Fn::Minimum, X, Zero)));
  case Fn::Gelu:
    return Times(F(Fn::GeluSlope, X));
  case Fn::Silu:
    return Times(F(Fn::SiluSlope, X));
  case Fn::Softplus:
    return Times(F(Fn::Sigmoid, X));

  case Fn::LogAddExp:
    return Times(F(Fn::Sigmoid, B.sub(X, Other)));
  case Fn::ExpDiff:
  case Fn::ExpSub:
    return NegatedIfSecond(B.mul(G, finite(B, Y)));
  // What it drops was multiplied by 0, and so was G.
  case Fn::Finite:
    return G;
  case Fn::Chain:
  case Fn::HeldMul:
    return Times(Other);
  case Fn::ChainDiv:
  case Fn::HeldDiv:
    if (Side == 1)
      G = B.mul(G, finite(B, Y));
    return NegatedIfSecond(Over(Op.getOperand(1)));

  // 1 - 2 sigmoid(x) is tanh(-x / 2), which does not cancel near 0.
  case Fn::SigmoidSlope:
    return Times(B.mul(Y, F(Fn::Tanh, B.mul(X, C(-0.5)))));
  case Fn::SiluSlope:
    return Times(F(Fn::Chain, F(Fn::SigmoidSlope, X),
                   B.add(C(2), B.mul(X, F(Fn::Tanh, B.mul(X, C(-0.5)))))));
  case Fn::GeluSlope: {
    constexpr double Peak = std::numbers::inv_sqrtpi / std::numbers::sqrt2;
    Value Square = B.mul(X, X);
    Value Density = B.mul(C(Peak), F(Fn::Exp, B.mul(Square, C(-0.5))));
    return Times(F(Fn::Chain, Density, B.sub(C(2), Square)));
  }
  case Fn::DivSlope:
    return Times(Side == 0 ? F(Fn::DivSlope, C(1), Other)
                           : F(Fn::ChainDiv, B.mul(Y, C(-2)), X));
  case Fn::BaseSlope:
    return Times(
        Side == 0 ? F(Fn::Chain, Other, F(Fn::BaseSlope, X, B.sub(Other, C(1))))
                  : MixedSlope(Other, X));
  case Fn::ExponentSlope:
    return Times(Side == 0 ? MixedSlope(X, Other)
                           : F(Fn::Chain, Y, F(Fn::Log, Other)));
  case Fn::Atan2Slope: {
    Value Swapped = F(Fn::Atan2Slope, Op.getOperand(1), Op.getOperand(0));
    return Times(Side == 0 ? B.mul(B.mul(Y, Swapped), C(-2))
                           : B.mul(B.sub(Swapped, Y), B.add(Swapped, Y)));
  }

  case Fn::Lt:
  case Fn::Le:
  case Fn::Gt:
  case Fn::Ge:
  case Fn::Eq:
  case Fn::Ne:
  case Fn::Sign:
  case Fn::StopGradient:
    break;
  }
  fail("a function that passes no gradient on was given one");
}
