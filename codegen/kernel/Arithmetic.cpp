#include "codegen/kernel/Arithmetic.h"

#include "runtime/abi/gnnc_abi.h"

#include <limits>
#include <numbers>

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

static constexpr double Infinity = std::numeric_limits<double>::infinity();

static Val numberLike(Val X, double Number) {
  return X.Owner->constant(X.type(), Number);
}

static Val power(Target &T, Val Base, Val Exponent) {
  Code &C = T.code();
  Val Size = T.exp(Exponent * C.math(MathFn::Log, C.math(MathFn::Abs, Base)));
  auto IsWhole = [&](Val X) { return equal(C.math(MathFn::Floor, X), X); };
  Val OfNegative = C.select(
      IsWhole(Exponent), C.select(IsWhole(Exponent * 0.5), Size, 0 - Size),
      numberLike(Base, std::numeric_limits<double>::quiet_NaN()));
  return C.select(equal(Exponent, 0), numberLike(Base, 1),
                  C.select(Base < 0, OfNegative, Size));
}

static Val emitUnary(Target &T, Fn Function, Val X) {
  Code &C = T.code();
  Val Zero = numberLike(X, 0);
  switch (Function) {
  case Fn::Neg:
    return -0.0 - X;
  case Fn::Abs:
    return C.math(MathFn::Abs, X);
  case Fn::Exp:
    return T.exp(X);
  case Fn::Log:
    return C.math(MathFn::Log, X);
  case Fn::Sqrt:
    return C.math(MathFn::Sqrt, X);
  case Fn::Rsqrt:
    return 1 / C.math(MathFn::Sqrt, X);
  case Fn::Sin:
    return C.math(MathFn::Sin, X);
  case Fn::Cos:
    return C.math(MathFn::Cos, X);
  case Fn::Tanh:
    return C.math(MathFn::Tanh, X);
  case Fn::Erf:
    return C.math(MathFn::Erf, X);
  case Fn::Sigmoid:
    return 1 / (1 + T.exp(Zero - X));
  case Fn::Relu:
    return C.max(Zero, X);
  case Fn::Elu: {
    // Near 0, exp(x) - 1 would lose its digits.
    Val Series = X + X * X * (0.5 + X * (1.0 / 6 + X * (1.0 / 24)));
    return C.select(X > 0, X, C.select(X > -0.05, Series, T.exp(X) - 1));
  }
  case Fn::Gelu:
    return 0.5 * X * (1 + C.math(MathFn::Erf, X * (1 / std::numbers::sqrt2)));
  case Fn::Silu:
    return X / (1 + T.exp(Zero - X));
  case Fn::Softplus:
    return C.max(Zero, X) +
           C.math(MathFn::Log1p, T.exp(Zero - C.math(MathFn::Abs, X)));
  case Fn::Finite:
    return C.select(C.math(MathFn::Abs, X) < Infinity, X, Zero);
  default:
    return X;
  }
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
  default:
    return differs(A, B);
  }
}

Val codegen::emitFunction(Target &T, Fn Function, llvm::ArrayRef<Val> In) {
  if (In.size() == 1)
    return emitUnary(T, Function, In[0]);
  Code &C = T.code();
  Val A = In[0], B = In[1], Zero = numberLike(A, 0);
  switch (Function) {
  case Fn::Add:
    return A + B;
  case Fn::Sub:
    return A - B;
  case Fn::Mul:
    return A * B;
  case Fn::Div:
    return A / B;
  case Fn::Pow:
    return power(T, A, B);
  case Fn::Maximum:
    return combine(Reducer::Max, B, A);
  case Fn::Minimum:
    return combine(Reducer::Min, B, A);
  case Fn::LeakyRelu:
    return C.select(A > 0, A, A * B);
  case Fn::ExpDiff:
    return C.select(equal(A, -Infinity), Zero, T.exp(A - B));
  case Fn::Chain:
    return C.select(equal(A, 0), Zero, A * B);
  case Fn::Where:
    return C.select(differs(A, 0), B, In[2]);
  default:
    return C.select(compare(Function, A, B), numberLike(A, 1), Zero);
  }
}

double codegen::identityOf(Reducer Kind) {
  if (Kind == Reducer::Sum)
    return 0;
  return Kind == Reducer::Max ? -Infinity : Infinity;
}

Val codegen::beats(Reducer Kind, Val New, Val Best) {
  return (Kind == Reducer::Max ? New > Best : New < Best) | differs(New, New);
}

Val codegen::combine(Reducer Kind, Val Sum, Val New) {
  if (Kind == Reducer::Sum)
    return Sum + New;
  return New.Owner->select(beats(Kind, New, Sum), New, Sum);
}

static Val mix(Val X) {
  X = (X ^ (X >> 16)) * GNNC_MIX_FIRST;
  X = (X ^ (X >> 13)) * GNNC_MIX_SECOND;
  return X ^ (X >> 16);
}

Val codegen::emitRowKey(Frame &F, MaskOp Mask, Val Id) {
  Code &C = F.code();
  uint32_t Stream = static_cast<uint32_t>(Mask.getStream()) * GNNC_MIX_STEP;
  return mix(mix(Id ^ C.load(F.randomKey())) + C.load(F.randomKey() + 1) +
             Stream);
}

Val codegen::emitMask(MaskOp Mask, Val RowKey, Val Element) {
  Code &C = *RowKey.Owner;
  mlir::Type Type = Code::like(Element.type(), C.builder().getF32Type());
  double Rate = Mask.getRate().convertToDouble();
  if (Rate == 1)
    return C.constant(Type, 0);
  // Flipping the top bit makes the signed comparison an unsigned one.
  constexpr uint32_t Top = 1U << 31;
  Val Bits = mix(RowKey + Element * GNNC_MIX_STEP);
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
