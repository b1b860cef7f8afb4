// Each works from the tail at -|x|, where nothing overflows or cancels, and
// reflects that for a positive x.

#include "codegen/kernel/Activations.h"

#include "codegen/kernel/Elementary.h"

using namespace gnnc;
using namespace gnnc::codegen;

/// -|X|, but no lower than `Least`. A NaN stays.
static Val tailOf(Val X, double Least = Exponential::Least) {
  return X.Owner->max(numberLike(X, Least), -0.0 - absolute(X));
}

static Val decayOf(Val X) { return Exponential(tailOf(X)).value(); }

/// `X - Point`, with all its digits even next to a point that is not an f32.
static Val distanceFrom(Val X, double Point) {
  double Rounded = static_cast<float>(Point);
  return (X - Rounded) - (Point - Rounded);
}

/// (1 + E)^2.
static Val squareOfOnePlus(Val E) { return E * (E + 2) + 1; }

Val codegen::sigmoid(Val X) {
  Val E = decayOf(X);
  return X.Owner->select(X < 0, E, numberLike(X, 1)) / (E + 1);
}

Val codegen::sigmoidSlope(Val X) {
  Val E = decayOf(X);
  return E / squareOfOnePlus(E);
}

Val codegen::hyperbolicTangent(Val X) {
  Val M = expMinusOne(absolute(X) * -2);
  return timesSignOf(absolute(M / (M + 2)), X);
}

Val codegen::softplus(Val X) {
  return X.Owner->max(numberLike(X, 0), X) + logOfOnePlus(decayOf(X));
}

Val codegen::elu(Val X) { return X.Owner->select(X < 0, expMinusOne(X), X); }

Val codegen::silu(Val X) {
  Code &C = *X.Owner;
  Val Tail = tailOf(X);
  Exponential E(Tail);
  Val Quotient = C.select(X < 0, Tail * E.fraction(), X) / (E.value() + 1);
  return C.select(X < 0, E.scale(Quotient), Quotient);
}

Val codegen::siluSlope(Val X) {
  // Below 0 the slope has the factor 1 + x + exp(x), whose terms cancel at its
  // root. Measured from the root, they have one sign.
  constexpr double Root = -1.278464542761074;
  Code &C = *X.Owner;
  Val Tail = tailOf(X), D = distanceFrom(Tail, Root);
  Exponential E(Tail);
  Val Factor = expMinusOne(D) * (-1 - Root) + D;
  Val Quotient =
      C.select(X < 0, Factor * E.fraction(), E.value() * (1 - Tail) + 1) /
      squareOfOnePlus(E.value());
  return C.select(X < 0, E.scale(Quotient), Quotient);
}

/// Both gelu and its slope round to 0 below this.
static constexpr double LeastNormal = -15;

/// exp(-X^2 / 2). The square's rounding error would be magnified, so it is
/// found from the upper half of X's digits, whose square is exact.
static Exponential bellAt(Val X) {
  Code &C = *X.Owner;
  Val High = C.bitcast(C.bitcast(X, C.builder().getI32Type()) & 0xfffff000U,
                       C.builder().getF32Type());
  Val Square = X * X;
  Val Residue = (X - High) * (X + High) + (High * High - Square);
  return Exponential(Square * -0.5, Residue * -0.5);
}

Val codegen::gelu(Val X) {
  Code &C = *X.Owner;
  Val Tail = tailOf(X, LeastNormal), Inverse = 1 / (2 - Tail);
  Exponential Bell = bellAt(Tail);
  // The normal distribution's mass below the tail, over the bell.
  Val Ratio = Inverse * polynomial(absolute(Tail) * Inverse + -0.5,
                                   {0.672407985, -0.662808895, 0.1151933,
                                    0.293763101, -0.00771660125, -0.215922207,
                                    -0.121156774, 0.112509161, 0.185975328,
                                    0.0169056468, -0.0789246857});
  Val Mass = Ratio * Bell.fraction();
  Val Scaled = Bell.scale(C.select(X < 0, Tail * Mass, Mass));
  return C.select(X < 0, Scaled, X * (1 - Scaled));
}

Val codegen::geluSlope(Val X) {
  // Below 0 it is the bell, times the distance from its root, times a number
  // between 0.39 and 0.67.
  constexpr double Root = -0.7517915246935644;
  Val Tail = tailOf(X, LeastNormal);
  Exponential Bell = bellAt(Tail);
  Val Ratio = polynomial(
      3 / (3 - Tail), {0.398942262, 0.100006893, 0.0800940469, 0.0611073226,
                       0.0137513569, 0.048346743, -0.0499032997, 0.0127327014});
  Val Slope = Bell.scale(distanceFrom(Tail, Root) * Ratio * Bell.fraction());
  return X.Owner->select(X < 0, Slope, 1 - Slope);
}
