// Each function brings its argument into a short range, on which a polynomial
// was fitted for the least relative error.

#include "codegen/kernel/Elementary.h"

#include <array>
#include <numbers>

using namespace gnnc;
using namespace gnnc::codegen;

static constexpr double NotANumber = std::numeric_limits<double>::quiet_NaN();
/// Adding one of these leaves a rounded whole number in the low bits.
static constexpr double Rounder = 0x1.8p23, WideRounder = 0x1.8p52;
/// The first part is short enough for its product with an exponent to be exact.
static constexpr double Ln2High = 0.693359375,
                        Ln2Low = std::numbers::ln2 - Ln2High;
/// exp(r), for |r| up to ln(2) / 2.
static constexpr std::array ExpSeries = {
    1.0,          1.0,           0.49999997,   0.16666545,
    0.0416674353, 0.00836644694, 0.00138708716};

static Val bitsOf(Val X) {
  return X.Owner->bitcast(X, X.Owner->builder().getI32Type());
}

static Val fromBits(Val Bits) {
  return Bits.Owner->bitcast(Bits, Bits.Owner->builder().getF32Type());
}

static Val wideBitsOf(Val X) {
  return X.Owner->bitcast(X, X.Owner->builder().getI64Type());
}

static Val toF64(Val X) {
  return X.Owner->convert(X, X.Owner->builder().getF64Type());
}

static Val toF32(Val X) {
  return X.Owner->convert(X, X.Owner->builder().getF32Type());
}

/// A NaN stays.
static Val clamp(Val X, double Least, double Most) {
  Code &C = *X.Owner;
  return C.min(numberLike(X, Most), C.max(numberLike(X, Least), X));
}

Val codegen::polynomial(Val X, llvm::ArrayRef<double> Coefficients) {
  Val Sum = numberLike(X, Coefficients.back());
  for (double Coefficient : llvm::reverse(Coefficients.drop_back()))
    Sum = Sum * X + Coefficient;
  return Sum;
}

Val codegen::timesSignOf(Val Size, Val Sign) {
  return fromBits(bitsOf(Size) ^ (bitsOf(Sign) & (1U << 31)));
}

namespace {

/// x = n ln(2) + Rest. The low bits of `Power` are n plus a bias.
struct Octaves {
  Octaves(Val X, int Bias, Val Residue = {}) {
    Val Shifted = X * std::numbers::log2e + (Rounder + Bias);
    Val N = Shifted - (Rounder + Bias);
    Rest = X + N * -Ln2High;
    Rest = Rest + (Residue ? N * -Ln2Low + Residue : N * -Ln2Low);
    Power = bitsOf(Shifted);
  }

  Val Rest, Power;
};

} // namespace

// Two factors reach the powers of two that one f32 cannot hold.
Exponential::Exponential(Val X, Val Residue) {
  Octaves Parts(clamp(X, Least, 89), 2 * 127, Residue);
  Fraction = polynomial(Parts.Rest, ExpSeries);
  Val Half = Parts.Power >> 1;
  FirstScale = fromBits(Half << 23);
  SecondScale = fromBits((Parts.Power - Half) << 23);
}

/// exp(X + Residue) for `X` of at most 0, where one power of two is enough: it
/// is raised to stay normal, and the series is lowered to match.
static Val expOfNegative(Val X, Val Residue) {
  constexpr int Lift = 32;
  Octaves Parts(X, 127 + Lift, Residue);
  std::array Lowered = ExpSeries;
  for (double &Coefficient : Lowered)
    Coefficient = std::ldexp(Coefficient, -Lift);
  return polynomial(Parts.Rest, Lowered) * fromBits(Parts.Power << 23);
}

/// exp rounds to 0 below this.
static constexpr double Underflow = -105;

Val codegen::expOfDifference(Val A, Val B) {
  Code &C = *A.Owner;
  // Knuth's two-sum.
  Val Difference = A - B, Taken = A - Difference;
  Val Residue = (A - (Difference + Taken)) + (Taken - B);
  // Only an infinite `A` exceeds `B` by much.
  return C.select(absolute(Difference) > -Underflow,
                  C.max(numberLike(A, 0), Difference),
                  expOfNegative(Difference, Residue));
}

Val codegen::expOfScore(Target &T, Val X) {
  if (T.warp())
    return T.code().math(MathFn::Exp2, X * std::numbers::log2e);
  return expOfNegative(clamp(X, Underflow, 64), {});
}

Val codegen::expMinusOne(Val X) {
  Octaves Parts(X.Owner->max(numberLike(X, -20), X), 127);
  Val R = Parts.Rest, Scale = fromBits(Parts.Power << 23);
  Val Small =
      R * R * polynomial(R, llvm::ArrayRef(ExpSeries).drop_front(2)) + R;
  return Small * Scale + (Scale - 1);
}

/// The n for which a positive normal X / 2^n is between sqrt(1/2) and sqrt(2),
/// in the place of an f32's exponent.
static Val exponentBitsOf(Val X) {
  constexpr uint32_t RootOfHalf = 0x3f3504f3, SignAndExponent = 0xff800000;
  return (bitsOf(X) - RootOfHalf) & SignAndExponent;
}

static Val exponentFrom(Val Bits) { return toF32(Bits) * 0x1p-23; }

namespace {

/// x = 2^Exponent (1 + Offset), for a positive and finite x.
struct Normalised {
  explicit Normalised(Val X) {
    Code &C = *X.Owner;
    Val Subnormal = X < 0x1p-126;
    X = C.select(Subnormal, X * 0x1p23, X);
    Val Bits = exponentBitsOf(X);
    Offset = fromBits(bitsOf(X) - Bits) - 1;
    Exponent = exponentFrom(Bits) +
               C.select(Subnormal, numberLike(X, -23), numberLike(X, 0));
  }

  Val Exponent, Offset;
};

} // namespace

static Val logOfParts(Val Exponent, Val F) {
  Val Series = polynomial(F, {-0.499999881, 0.333333254, -0.250016034,
                              0.200020075, -0.166086674, 0.141809359,
                              -0.13245289, 0.129109621, -0.0762456283});
  return Exponent * std::numbers::ln2 + (F * F * Series + F);
}

/// `Usual` where `X` is positive and finite, and else the logarithm of `X`.
static Val withLogLimits(Val X, Val Usual) {
  Code &C = *X.Owner;
  Val Low = C.select(equal(X, 0), numberLike(X, -Infinity),
                     numberLike(X, NotANumber));
  return C.select(X > 0, C.select(X < Infinity, Usual, X), Low);
}

Val codegen::logarithm(Val X) {
  Normalised Parts(X);
  return withLogLimits(X, logOfParts(Parts.Exponent, Parts.Offset));
}

Val codegen::logOfOnePlus(Val X) {
  // (1 + x) / 2^n - 1 is taken from x itself, since the sum has been rounded.
  // 4 / 2^n is a normal number for every n.
  constexpr uint32_t Four = 0x40800000;
  Val Sum = X + 1, Bits = exponentBitsOf(Sum);
  Val Offset = fromBits(bitsOf(X) - Bits) + (fromBits(Four - Bits) * 0.25 + -1);
  return withLogLimits(Sum, logOfParts(exponentFrom(Bits), Offset));
}

/// log |X| in f64, to about 40 bits, since a power magnifies its error.
static Val wideLogOfSize(Val X) {
  X = absolute(X);
  Normalised Parts(X);
  Val F = toF64(Parts.Offset), S = F / (F + 2);
  Val Series = polynomial(
      S * S, {2, 2.0 / 3, 2.0 / 5, 2.0 / 7, 2.0 / 9, 2.0 / 11, 2.0 / 13});
  return withLogLimits(toF64(X),
                       toF64(Parts.Exponent) * std::numbers::ln2 + S * Series);
}

/// |x|^Exponent in f64, given log |x|. It has the digits of an f32.
static Val widePower(Val Log, Val Exponent) {
  constexpr double Limit = 400, Shift = WideRounder + 1023;
  Code &C = *Log.Owner;
  Val Z = C.select(equal(Log, 0) | equal(Exponent, 0), numberLike(Log, 0),
                   Log * Exponent);
  Val Clamped = clamp(Z, -Limit, Limit);
  Val Shifted = Clamped * std::numbers::log2e + Shift;
  Val Rest = toF32(Clamped + (Shifted - Shift) * -std::numbers::ln2);
  return toF64(polynomial(Rest, ExpSeries)) *
         C.bitcast(wideBitsOf(Shifted) << 52, C.builder().getF64Type());
}

/// Of a number that is not negative. Infinity is whole.
static Val isWhole(Val X) {
  return (X >= 0x1p23) | equal((X + 0x1p23) - 0x1p23, X);
}

/// Gives `Size` the sign of a power of `Base`: that of `Exponent`, or of one
/// less if `Lowered`.
static Val withSignOfPower(Val Size, Val Base, Val Exponent, bool Lowered) {
  Code &C = *Base.Owner;
  Val Whole = isWhole(absolute(Exponent));
  Val Signed = timesSignOf(Size, Base);
  Val OfWhole = C.select(isWhole(absolute(Exponent) * 0.5),
                         Lowered ? Signed : Size, Lowered ? Size : Signed);
  return C.select(Whole, OfWhole,
                  C.select((Base < 0) & (Base > -Infinity),
                           numberLike(Base, NotANumber), Size));
}

Val codegen::power(Val Base, Val Exponent) {
  Val Size = toF32(widePower(wideLogOfSize(Base), toF64(Exponent)));
  return withSignOfPower(Size, Base, Exponent, /*Lowered=*/false);
}

Val codegen::powerSlopeInBase(Val Base, Val Exponent) {
  Val Y = toF64(Exponent);
  Val Size = toF32(widePower(wideLogOfSize(Base), Y - 1) * Y);
  return Base.Owner->select(
      equal(Exponent, 0), numberLike(Base, 0),
      withSignOfPower(Size, Base, Exponent, /*Lowered=*/true));
}

Val codegen::powerSlopeInExponent(Val Base, Val Exponent) {
  Code &C = *Base.Owner;
  Val Log = wideLogOfSize(Base);
  Val Slope = toF32(widePower(Log, toF64(Exponent)) * Log);
  Val Vanishes = equal(Base, 0) | (equal(Base, Infinity) & (Exponent < 0));
  return C.select(Vanishes, numberLike(Base, 0),
                  C.select(Base < 0, numberLike(Base, NotANumber), Slope));
}

namespace {

/// x = n pi / 2 + Rest. The low bits of `Count` are those of n.
struct Quarters {
  Val Rest, Count;
};

} // namespace

/// Each part of pi / 2 but the last has 12 bits, as n has at most.
static constexpr double MostSmallAngle = 6000;

static Quarters quartersOfSmall(Val X) {
  Val Shifted = X * (2 * std::numbers::inv_pi) + Rounder, N = Shifted - Rounder;
  for (double Part : {0x1.922p0, -0x1.2aep-18, -0x1.deap-31, 0x1.184698p-44})
    X = X + N * -Part;
  return {X, bitsOf(Shifted)};
}

/// Payne and Hanek's method: multiplies by 2 / pi, 26 bits at a time so that
/// each product is exact in f64, and keeps only the fraction of the sum.
static Quarters quartersOfLarge(Target &T, Val X) {
  Code &C = T.code();
  std::array<double, 8> Digits = {0x28be60d, 0x2e4e441, 0x14a7f09, 0x357d1f5,
                                  0x0d37703, 0x1b62959, 0x24f10e4, 0x041fe51};
  for (auto [Index, Digit] : llvm::enumerate(Digits))
    Digit = std::ldexp(Digit, -26 * static_cast<int>(Index + 1));
  Pointer Table = C.table(
      mlir::DenseElementsAttr::get(
          mlir::RankedTensorType::get(Digits.size(), C.builder().getF64Type()),
          llvm::ArrayRef(Digits)),
      T.memorySpace());

  Val Wide = toF64(X), Zero = numberLike(Wide, 0);
  Variable Fraction = C.variable(Zero), Count = C.variable(wideBitsOf(Zero));
  C.rolledLoop(C.i64(0), C.i64(Digits.size()), [&](Val Index) {
    Val Term = Wide * C.load(Table.at(Index));
    // So large a term is a whole number of turns.
    Term = C.select(Term < 0x1p51, Term, Zero);
    Val Shifted = (Fraction.get() + Term) + WideRounder;
    Fraction.set((Fraction.get() - (Shifted - WideRounder)) + Term);
    Count.set(Count.get() + wideBitsOf(Shifted));
  });
  // An infinite angle has no sine.
  return {toF32(Fraction.get() * (std::numbers::pi / 2)) + (X - X),
          C.convert(Count.get(), C.builder().getI32Type())};
}

Val codegen::sine(Target &T, Val X, int QuarterTurns) {
  Code &C = T.code();
  Val Size = absolute(X), IsLarge = Size > MostSmallAngle;
  Quarters Small = quartersOfSmall(Size);
  Variable Rest = C.variable(Small.Rest), Count = C.variable(Small.Count);
  bool IsVector = llvm::isa<mlir::VectorType>(X.type());
  C.when(IsVector ? differs(C.bitsOf(IsLarge), 0) : IsLarge, [&] {
    Quarters Large = quartersOfLarge(T, Size);
    Rest.set(C.select(IsLarge, Large.Rest, Small.Rest));
    Count.set(C.select(IsLarge, Large.Count, Small.Count));
  });

  Val R = Rest.get(), Square = R * R, Quadrant = Count.get() + QuarterTurns;
  Val Odd =
      R * Square *
          polynomial(Square, {-0.166666552, 0.00833218824, -0.000195180226}) +
      R;
  Val Even = polynomial(
      Square, {1, -0.5, 0.0416666456, -0.00138873013, 2.44306611e-05});
  Val Result = timesSignOf(C.select(equal(Quadrant & 1, 0), Odd, Even),
                           fromBits(Quadrant << 30));
  return QuarterTurns % 2 ? Result : timesSignOf(Result, X);
}
