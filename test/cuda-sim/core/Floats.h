// The 16-bit float formats and directed rounding. They are independent of the
// runtime's own conversions, which they check.

#ifndef GNNC_TEST_CUDA_SIM_CORE_FLOATS_H
#define GNNC_TEST_CUDA_SIM_CORE_FLOATS_H

#include <bit>
#include <cmath>
#include <cstdint>

namespace gnnc::sim {

/// Both formats round to the nearest value, with ties to even.
struct Half {
  static float widen(uint16_t Bits) { return std::bit_cast<_Float16>(Bits); }
  static uint16_t narrow(float X) {
    auto Bits = std::bit_cast<uint16_t>(static_cast<_Float16>(X));
    return std::isnan(X) ? 0x7fff : Bits;
  }
};

struct BFloat {
  static float widen(uint16_t Bits) {
    return std::bit_cast<float>(uint32_t{Bits} << 16);
  }
  static uint16_t narrow(float X) {
    auto Bits = std::bit_cast<uint32_t>(X);
    return std::isnan(X) ? 0x7fff : (Bits + 0x7fff + (Bits >> 16 & 1)) >> 16;
  }
};

/// In the order of PTX's .rn, .rz, .rm and .rp.
enum class Rounding : uint8_t { Nearest, Zero, Down, Up };

template <typename T> T roundToInteger(T X, Rounding Mode) {
  switch (Mode) {
  case Rounding::Nearest:
    return std::nearbyint(X);
  case Rounding::Zero:
    return std::trunc(X);
  case Rounding::Down:
    return std::floor(X);
  default:
    return std::ceil(X);
  }
}

/// Rounds to an IEEE format with `Digits` significant bits, whose finite values
/// lie below 2^`MaxExponent`.
long double roundToFormat(long double X, int Digits, int MaxExponent,
                          Rounding Mode);

} // namespace gnnc::sim

#endif
