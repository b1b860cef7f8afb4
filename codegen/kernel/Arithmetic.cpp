#include "codegen/kernel/Arithmetic.h"

#include "codegen/kernel/Activations.h"
#include "codegen/kernel/Elementary.h"
#include "runtime/abi/gnnc_abi.h"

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

static Val emitUnary(Target &T, Fn Function, Val X) {
  Code &C = T.code();
  Val Zero = numberLike(X, 0);
  switch (Function) {
  case Fn::Neg:
    return -0.0 - X;
  case Fn::Abs:
    return absolute(X);
  case Fn::Exp:
    return Exponential(X).value();
  case Fn::Log:
    return logarithm(X);
  case Fn::Log1p:
    return logOfOnePlus(X);
  case Fn::Sqrt:
    return C.math(MathFn::Sqrt, X);
  case Fn::Rsqrt:
    return 1 / C.math(MathFn::Sqrt, X);
  case Fn::Sin:
    return sine(T, X, 0);
  case Fn::Cos:
    return sine(T, X, 1);
  case Fn::Tanh:
    return hyperbolicTangent(X);
  case Fn::Sigmoid:
    return sigmoid(X);
  case Fn::SigmoidSlope:
    return sigmoidSlope(X);
  case Fn::Relu:
    return C.max(Zero, X);
  case Fn::Elu:
    return elu(X);
  case Fn::Gelu:
    return gelu(X);
  case Fn::GeluSlope:
    return geluSlope(X);
  case Fn::Silu:
    return silu(X);
  case Fn::SiluSlope:
    return siluSlope(X);
  case Fn::Softplus:
    return softplus(X);
  case Fn::Finite:
    return C.select(absolute(X) < Infinity, X, Zero);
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
    return power(A, B);
  case Fn::DivSlope:
    return divisionSlope(A, B);
  case Fn::BaseSlope:
    return powerSlopeInBase(A, B);
  case Fn::ExponentSlope:
    return powerSlopeInExponent(A, B);
  case Fn::Maximum:
    return combine(Reducer::Max, B, A);
  case Fn::Minimum:
    return combine(Reducer::Min, B, A);
  case Fn::LeakyRelu:
    return C.select(A > 0, A, A * B);
  case Fn::ExpDiff:
    return C.select(equal(A, -Infinity), Zero, expOfScore(T, A - B));
  case Fn::ExpSub:
    return expOfDifference(A, B);
  case Fn::Chain:
    return C.select(equal(A, 0), Zero, A * B);
  case Fn::Where:
    return C.select(differs(A, 0), B, In[2]);
  default:
    return C.select(compare(Function, A, B), numberLike(A, 1), Zero);
  }
}

bool codegen::isElementary(Fn Function) {
  return llvm::is_contained(
      {Fn::Exp,       Fn::Log,          Fn::Log1p,         Fn::Sqrt,
       Fn::Rsqrt,     Fn::Sin,          Fn::Cos,           Fn::Tanh,
       Fn::Sigmoid,   Fn::SigmoidSlope, Fn::Elu,           Fn::Gelu,
       Fn::GeluSlope, Fn::Silu,         Fn::SiluSlope,     Fn::Softplus,
       Fn::Pow,       Fn::BaseSlope,    Fn::ExponentSlope, Fn::ExpSub},
      Function);
}

bool codegen::mayFlushSubnormals(KernelOp Kernel) {
  bool Gains = false;
  for (Operation &Op : *Kernel.getBody()) {
    auto Apply = llvm::dyn_cast<ApplyOp>(Op);
    if (Apply && isElementary(Apply.getFn()))
      return false;
    Gains |= Apply ? Apply.getFn() == Fn::ExpDiff
                   : llvm::isa<ProductOp, OuterSumOp, SoftmaxSumOp>(Op);
  }
  return Gains;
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
