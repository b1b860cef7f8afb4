// Arithmetic on compile-time numbers.

#include "frontend/builtins/Builtins.h"

#include "runtime/abi/Functions.h"

#include "llvm/Support/CheckedArithmetic.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::Fn;
using Exact = std::optional<int64_t>;

template <typename T> Exact compare(Fn Function, T A, T B) {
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
    return A == B;
  case Fn::Ne:
    return A != B;
  default:
    return std::nullopt;
  }
}

Exact power(int64_t Base, int64_t Exponent) {
  if (Exponent < 0 || Exponent >= 64)
    return std::nullopt;
  Exact Result = 1;
  for (int64_t I = 0; I < Exponent && Result; ++I)
    Result = llvm::checkedMul(*Result, Base);
  return Result;
}

Exact squareRoot(int64_t A) {
  const int64_t Root = std::llround(std::sqrt(std::max<int64_t>(A, 0)));
  return llvm::checkedMul(Root, Root) == A ? Exact(Root) : std::nullopt;
}

/// Nothing if the result is not an integer of 64 bits.
Exact foldIntegers(Fn Function, int64_t A, int64_t B) {
  switch (Function) {
  case Fn::Neg:
    return llvm::checkedSub<int64_t>(0, A);
  case Fn::Abs:
    return A < 0 ? foldIntegers(Fn::Neg, A, 0) : A;
  case Fn::Relu:
    return std::max<int64_t>(A, 0);
  case Fn::Sqrt:
    return squareRoot(A);
  case Fn::Add:
    return llvm::checkedAdd(A, B);
  case Fn::Sub:
    return llvm::checkedSub(A, B);
  case Fn::Mul:
    return llvm::checkedMul(A, B);
  case Fn::Div:
    if (B == -1)
      return foldIntegers(Fn::Neg, A, 0);
    return B != 0 && A % B == 0 ? Exact(A / B) : std::nullopt;
  case Fn::Pow:
    return power(A, B);
  case Fn::Maximum:
    return std::max(A, B);
  case Fn::Minimum:
    return std::min(A, B);
  default:
    return compare(Function, A, B);
  }
}

} // namespace

std::optional<Term> foldNumbers(Fn Function, Arguments Operands) {
  if (llvm::any_of(Operands, [](const Term &T) { return !T.number(); }))
    return std::nullopt;
  const Term &A = Operands.front(), &B = Operands.back();
  const double X = A.number().value_or(0), Y = B.number().value_or(0);
  if (Function == Fn::Where)
    return Term{Operands[X != 0 ? 1 : 2].Content};
  if (Function == Fn::StopGradient)
    return Term{A.Content};
  if (const Exact I = A.integer(), J = B.integer(); I && J)
    if (const Exact Result = foldIntegers(Function, *I, *J))
      return Term{*Result};
  if (const Exact Truth = compare(Function, X, Y))
    return Term{*Truth};
  plan::Operands In{};
  for (auto [Number, Operand] : llvm::zip(In, Operands))
    Number = Operand.number().value_or(0);
  return Term{plan::findFunction(recordOf(Function).Name)(In)};
}

} // namespace gnnc::frontend
