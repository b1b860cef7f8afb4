// The two 16-bit float formats, by their bits. Narrowing rounds to nearest,
// with ties to even.

#ifndef GNNC_RUNTIME_SUPPORT_HALF_H
#define GNNC_RUNTIME_SUPPORT_HALF_H

// The compiler's own __bf16 would need a newer libgcc than Debian 12 has.
#include <eigen3/Eigen/Core>

#include <cstdint>

namespace gnnc {

/// The least magnitude that rounds to infinity in f16.
inline constexpr float F16Overflow = 65520;

inline float fromBF16(uint16_t Bits) {
  return Eigen::numext::bit_cast<Eigen::bfloat16>(Bits);
}

inline uint16_t toBF16(float Value) {
  return Eigen::numext::bit_cast<uint16_t>(Eigen::bfloat16(Value));
}

inline float fromF16(uint16_t Bits) {
  return Eigen::numext::bit_cast<Eigen::half>(Bits);
}

inline uint16_t toF16(float Value) {
  return Eigen::numext::bit_cast<uint16_t>(Eigen::half(Value));
}

} // namespace gnnc

#endif
