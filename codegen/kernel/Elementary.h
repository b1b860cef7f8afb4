// Exponentials, logarithms, powers, sines and cosines, for every f32. Kernels
// link no mathematical library, so these are written out inline, in the same
// way for both targets. None depends on a fused multiply-add.

#ifndef GNNC_CODEGEN_KERNEL_ELEMENTARY_H
#define GNNC_CODEGEN_KERNEL_ELEMENTARY_H

#include "codegen/target/Target.h"

#include <limits>

namespace gnnc::codegen {

inline constexpr double Infinity = std::numeric_limits<double>::infinity();

inline Val numberLike(Val X, double Number) {
  return X.Owner->constant(X.type(), Number);
}

inline Val absolute(Val X) { return X.Owner->math(MathFn::Abs, X); }

/// The coefficients start with the constant one.
Val polynomial(Val X, llvm::ArrayRef<double> Coefficients);

/// `Size`, negated where `Sign` has its sign bit.
Val timesSignOf(Val Size, Val Sign);

/// exp(x) as a fraction near 1 and a power of two. A factor that joins the
/// fraction before `scale` loses no digits to a subnormal exp(x).
class Exponential {
public:
  /// Arguments below this count as it. Its exponential rounds to 0, even when
  /// multiplied by the argument.
  static constexpr double Least = -170;

  /// `Residue` is the rounding error of `X`, if that is known.
  explicit Exponential(Val X, Val Residue = {});

  Val fraction() const { return Fraction; }
  Val scale(Val V) const { return V * FirstScale * SecondScale; }
  Val value() const { return scale(Fraction); }

private:
  Val Fraction, FirstScale, SecondScale;
};

/// exp(A - B), as if the difference were not rounded. A finite `A` is at most
/// `B`.
Val expOfDifference(Val A, Val B);
/// For `X` of at most 0. It is shorter, and on a GPU its error grows with `X`,
/// as that of a rounded difference of two scores does anyway.
Val expOfScore(Target &T, Val X);
/// exp(X) - 1, for `X` below 88.
Val expMinusOne(Val X);

Val logarithm(Val X);
/// log(1 + X).
Val logOfOnePlus(Val X);

/// With the special cases of C's `pow`.
Val power(Val Base, Val Exponent);
/// The slopes of `power`. Each is 0 where the other operand is.
Val powerSlopeInBase(Val Base, Val Exponent);
Val powerSlopeInExponent(Val Base, Val Exponent);

/// sin(X + QuarterTurns * pi / 2).
Val sine(Target &T, Val X, int QuarterTurns);

} // namespace gnnc::codegen

#endif
