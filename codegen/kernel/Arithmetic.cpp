#include "codegen/kernel/Arithmetic.h"

#include "codegen/kernel/Activations.h"
#include "codegen/kernel/Elementary.h"
#include "dialect/OpKinds.h"
#include "runtime/abi/gnnc_abi.h"

#include <numbers>

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

/// -A / B^2.
static Val divisionSlope(Val A, Val B) {
  // A subnormal first quotient would have too few digits for the second.
  Code &C = *A.Owner;
  Val Lifts = (absolute(A) < 0x1p-126) & (absolute(B) > 0x1p-24);
  Val Slope = C.select(Lifts, A * -0x1p24, -0.0 - A) / B / B;
  return C.select(Lifts, Slope * 0x1p-24, Slope);
}

/// `Angle - X`, with the digits of the angle that an f32 lacks.
static Val angleLess(double Angle, Val X) {
  double Rounded = static_cast<float>(Angle);
  return Rounded - (X - (Angle - Rounded));
}

/// From an arcsine of at most a half: that of X, or near -1 and 1 that of the
/// sine of half the angle.
static Val arcCosine(Val X) {
  Code &C = *X.Owner;
  Val NearEnd = absolute(X) > 0.5;
  Val Square = C.select(NearEnd, (1 - absolute(X)) * 0.5, X * X);
  Val Sine = C.select(NearEnd, C.math(MathFn::Sqrt, Square), X);
  Val Arc = Sine * Square *
                polynomial(Square, {0.166667521, 0.0749529749, 0.0454703793,
                                    0.0241795015, 0.0421663336}) +
            Sine;
  return C.select(
      NearEnd, C.select(X < 0, angleLess(std::numbers::pi, Arc * 2), Arc * 2),
      angleLess(std::numbers::pi / 2, Arc));
}

/// Reflects the angle in the first eighth of a turn, with C's special cases.
static Val arcTangent(Val Y, Val X) {
  Code &C = *X.Owner;
  Val Up = absolute(Y), Across = absolute(X), Steep = Up > Across;
  Val Ratio = C.select(Steep, Across, Up) / C.select(Steep, Up, Across);
  // Two zeros or two infinities have no quotient.
  Ratio = C.select(equal(Up, Across), C.select(Up > 0, numberLike(X, 1), Up),
                   Ratio);
  Val Square = Ratio * Ratio;
  Val Arc = Ratio * Square *
                polynomial(Square, {-0.333331525, 0.199937731, -0.142110556,
                                    0.106660031, -0.0755221024, 0.043211814,
                                    -0.0163678993, 0.00292068464}) +
            Ratio;
  Val Forwards = timesSignOf(Arc, X);
  Val Flat = C.select(timesSignOf(numberLike(X, 1), X) < 0,
                      angleLess(std::numbers::pi, Arc), Arc);
  return timesSignOf(
      C.select(Steep, angleLess(std::numbers::pi / 2, Forwards), Flat), Y);
}

/// X / (X^2 + Y^2). The squares of all f32 fit in f64.
static Val arcTangentSlope(Val Y, Val X) {
  Code &C = *X.Owner;
  Val Up = C.convert(Y, C.builder().getF64Type()),
      Across = C.convert(X, C.builder().getF64Type());
  Val Square = Up * Up + Across * Across;
  return C.convert(C.select(equal(Square, 0) | equal(Square, Infinity),
                            numberLike(Square, 0), Across / Square),
                   C.builder().getF32Type());
}

static Val compare(Fn Function, Val A, Val B) {
  switch (Function) {
  case Fn::Lt:
    return A < B;
  case Fn::Le:
    return A <= B;
  case Fn::Gt:
    return A > B;
  case Fn::Ge:
    return A >= B;
  case Fn::Eq:
    return equal(A, B);
  case Fn::Ne:
    return differs(A, B);
  default:
    fail("a function is no comparison");
  }
}

Val codegen::emitFunction(Target &T, Fn Function, llvm::ArrayRef<Val> In) {
  ensure(In.size() == recordOf(Function).operandCount(),
         "a function has the operands of its record");
  Code &C = T.code();
  Val A = In[0], B = In.size() > 1 ? In[1] : Val(), Zero = numberLike(A, 0);
  switch (Function) {
  case Fn::Neg:
    return -0.0 - A;
  case Fn::Add:
    return A + B;
  case Fn::Sub:
    return A - B;
  case Fn::Mul:
  case Fn::HeldMul:
    return A * B;
  case Fn::Div:
  case Fn::HeldDiv:
    return A / B;
  case Fn::Pow:
    return power(A, B);
  case Fn::Lt:
  case Fn::Le:
  case Fn::Gt:
  case Fn::Ge:
  case Fn::Eq:
  case Fn::Ne:
    return C.select(compare(Function, A, B), numberLike(A, 1), Zero);
  case Fn::Where:
    return C.select(differs(A, 0), B, In[2]);
  case Fn::Maximum:
    return combine(T, Reducer::Max, B, A);
  case Fn::Minimum:
    return combine(T, Reducer::Min, B, A);
  case Fn::Abs:
    return absolute(A);
  case Fn::Sign:
    return C.select(absolute(A) > 0, timesSignOf(numberLike(A, 1), A), A);
  case Fn::Sqrt:
    return C.math(MathFn::Sqrt, A);
  case Fn::Rsqrt:
    return 1 / C.math(MathFn::Sqrt, A);
  case Fn::Exp:
    return Exponential(A).value();
  case Fn::Log:
    return logarithm(A);
  case Fn::Log1p:
    return logOfOnePlus(A);
  case Fn::Sin:
    return sine(T, A, 0);
  case Fn::Cos:
    return sine(T, A, 1);
  case Fn::Acos:
    return arcCosine(A);
  case Fn::Atan2:
    return arcTangent(A, B);
  case Fn::Relu:
    return C.max(Zero, A);
  case Fn::LeakyRelu:
    return C.select(A > 0, A, A * B);
  case Fn::Tanh:
    return hyperbolicTangent(A);
  case Fn::Sigmoid:
    return sigmoid(A);
  case Fn::Elu:
    return elu(A);
  case Fn::Gelu:
    return gelu(A);
  case Fn::Silu:
    return silu(A);
  case Fn::Softplus:
    return softplus(A);
  case Fn::LogAddExp: {
    // Equal infinities have no difference.
    Val Gap = C.select(equal(A, B), Zero, -0.0 - absolute(A - B));
    return C.max(A, B) + logOfOnePlus(Exponential(Gap).value());
  }
  case Fn::ExpDiff:
    return C.select(equal(A, -Infinity), Zero, expOfScore(T, A - B));
  case Fn::ExpSub:
    return expOfDifference(A, B);
  case Fn::Finite:
    return C.select(absolute(A) < Infinity, A, Zero);
  case Fn::Chain:
    return C.select(equal(A, 0), Zero, A * B);
  case Fn::ChainDiv:
    return C.select(equal(A, 0), Zero, A / B);
  case Fn::SigmoidSlope:
    return sigmoidSlope(A);
  case Fn::SiluSlope:
    return siluSlope(A);
  case Fn::GeluSlope:
    return geluSlope(A);
  case Fn::DivSlope:
    return divisionSlope(A, B);
  case Fn::BaseSlope:
    return powerSlopeInBase(A, B);
  case Fn::ExponentSlope:
    return powerSlopeInExponent(A, B);
  case Fn::Atan2Slope:
    return arcTangentSlope(A, B);
  case Fn::StopGradient:
  case Fn::Surrogate:
    return A;
  }
  fail("an unknown function");
}

bool codegen::mayFlushSubnormals(KernelOp Kernel) {
  bool Gains = false;
  for (Operation &Op : *Kernel.getBody()) {
    std::optional<Fn> Function = functionOf(&Op);
    if (Function && recordOf(*Function).is(FunctionRecord::Elementary))
      return false;
    Gains |=
        Function == Fn::ExpDiff || isTiled(&Op) || llvm::isa<SoftmaxSumOp>(Op);
  }
  return Gains;
}

Val codegen::beats(Reducer Kind, Val New, Val Best) {
  std::optional<Fn> Comparison = recordOf(Kind).Beats;
  if (!Comparison)
    fail("a reducer picks no term");
  return compare(*Comparison, New, Best) | differs(New, New);
}

Val codegen::combine(Target &T, Reducer Kind, Val Sum, Val New) {
  if (picksATerm(Kind))
    return T.code().select(beats(Kind, New, Sum), New, Sum);
  return emitFunction(T, recordOf(Kind).Combine, {Sum, New});
}

static Val mix(Val X) {
  X = (X ^ (X >> 16)) * GNNC_MIX_FIRST;
  X = (X ^ (X >> 13)) * GNNC_MIX_SECOND;
  return X ^ (X >> 16);
}

Val codegen::emitPairId(Val OfSource, Val OfDestination) {
  return mix(OfSource + GNNC_MIX_STEP) + OfDestination;
}

Val codegen::emitRowKey(Frame &F, DrawnOpInterface Draw, Val Id) {
  Code &C = F.code();
  uint32_t Stream = static_cast<uint32_t>(Draw.getStream()) * GNNC_MIX_STEP;
  return mix(mix(Id ^ C.load(F.randomKey())) + C.load(F.randomKey() + 1) +
             Stream);
}

Val codegen::emitDraw(DrawnOpInterface Draw, Val RowKey, Val Element) {
  Code &C = *RowKey.Owner;
  mlir::Type Type = Code::like(Element.type(), C.builder().getF32Type());
  Val Bits = mix(RowKey + Element * GNNC_MIX_STEP);
  auto Mask = llvm::dyn_cast<MaskOp>(*Draw);
  if (!Mask)
    return (C.convert(Bits >> GNNC_UNIFORM_SHIFT, C.builder().getF32Type()) +
            C.constant(Type, 0.5)) *
           C.constant(Type, GNNC_UNIFORM_STEP);
  double Rate = Mask.getRate().convertToDouble();
  if (Rate == 1)
    return C.constant(Type, 0);
  // Flipping the top bit makes the signed comparison an unsigned one.
  constexpr uint32_t Top = 1U << 31;
  Val Keeps = (Bits ^ Top) >= (static_cast<uint32_t>(Rate * 0x1p32) ^ Top);
  return C.select(Keeps, C.constant(Type, 1 / (1 - Rate)), C.constant(Type, 0));
}

Pointer codegen::tableOf(Target &T, ConstantOp Constant) {
  llvm::SmallVector<float> Numbers(Constant.getValue());
  auto Type = mlir::RankedTensorType::get(Numbers.size(),
                                          T.code().builder().getF32Type());
  return T.code().table(
      mlir::DenseElementsAttr::get(Type, llvm::ArrayRef(Numbers)),
      T.memorySpace());
}
