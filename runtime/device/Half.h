// The two 16-bit float formats, for hosts with no instructions for them.

#ifndef GNNC_RUNTIME_DEVICE_HALF_H
#define GNNC_RUNTIME_DEVICE_HALF_H

#include <bit>
#include <cstdint>

namespace gnnc {

/// The least magnitude that rounds to infinity in f16.
inline constexpr float F16Overflow = 65520;

inline float fromBF16(uint16_t Bits) {
  return std::bit_cast<float>(uint32_t{Bits} << 16);
}

/// Rounds to nearest, with ties to even.
inline uint16_t toBF16(float Value) {
  auto Bits = std::bit_cast<uint32_t>(Value);
  if ((Bits & 0x7fffffff) > 0x7f800000)
    return 0x7fc0;
  return static_cast<uint16_t>((Bits + 0x7fff + ((Bits >> 16) & 1)) >> 16);
}

inline float fromF16(uint16_t Bits) {
  uint32_t Magnitude = Bits & 0x7fffU;
  float Value = static_cast<float>(Magnitude) * 0x1p-24F;
  if (Magnitude >= 0x7c00)
    Value = std::bit_cast<float>((Magnitude << 13) | 0x7f800000);
  else if (Magnitude >= 0x0400)
    Value = std::bit_cast<float>((Magnitude << 13) + ((127 - 15) << 23));
  return (Bits & 0x8000) != 0 ? -Value : Value;
}

/// Rounds to nearest, with ties to even.
inline uint16_t toF16(float Value) {
  auto Bits = std::bit_cast<uint32_t>(Value);
  uint32_t Sign = (Bits >> 16) & 0x8000;
  uint32_t Magnitude = Bits & 0x7fffffff;
  auto Size = std::bit_cast<float>(Magnitude);
  uint32_t Result = 0;
  if (Magnitude > 0x7f800000)
    Result = 0x7e00;
  else if (Size >= F16Overflow)
    Result = 0x7c00;
  else if (Size < 0x1p-14F) // The last bit of 0.5 is f16's least denormal.
    Result = std::bit_cast<uint32_t>(Size + 0.5F) & 0x7ff;
  else
    Result =
        (Magnitude - ((127 - 15) << 23) + 0xfff + ((Bits >> 13) & 1)) >> 13;
  return static_cast<uint16_t>(Sign | Result);
}

} // namespace gnnc

#endif
