#include "test/cuda-sim/core/Floats.h"

#include <algorithm>
#include <limits>

namespace gnnc::sim {

long double roundToFormat(long double X, int Digits, int MaxExponent,
                          Rounding Mode) {
  if (X == 0 || !std::isfinite(X))
    return X;
  int LastPlace = std::max(std::ilogb(X), 2 - MaxExponent) + 1 - Digits;
  long double Rounded =
      std::ldexp(roundToInteger(std::ldexp(X, -LastPlace), Mode), LastPlace);
  long double Largest = std::ldexp(1 - std::ldexp(1.0L, -Digits), MaxExponent);
  if (std::abs(Rounded) <= Largest)
    return Rounded;
  bool Outwards = Mode == Rounding::Nearest ||
                  Mode == (X < 0 ? Rounding::Down : Rounding::Up);
  return std::copysign(
      Outwards ? std::numeric_limits<long double>::infinity() : Largest, X);
}

} // namespace gnnc::sim
