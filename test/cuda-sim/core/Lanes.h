// The lanes of a warp.

#ifndef GNNC_TEST_CUDA_SIM_CORE_LANES_H
#define GNNC_TEST_CUDA_SIM_CORE_LANES_H

#include <array>
#include <bit>
#include <cstdint>

namespace gnnc::sim {

inline constexpr int WarpSize = 32;

/// One bit for each lane of a warp.
using LaneMask = uint32_t;
inline constexpr LaneMask AllLanes = ~LaneMask{0};

template <typename T> using Lanes = std::array<T, WarpSize>;

/// A table, because a shift by the lane's number does not vectorise as well.
static constexpr Lanes<LaneMask> LaneBit = [] {
  Lanes<LaneMask> Bits{};
  for (int Lane = 0; Lane < WarpSize; ++Lane)
    Bits[Lane] = LaneMask{1} << Lane;
  return Bits;
}();

template <typename F> void forEachLane(LaneMask Mask, F Visit) {
  for (; Mask; Mask &= Mask - 1)
    Visit(std::countr_zero(Mask));
}

template <typename F> LaneMask lanesWhere(F Holds) {
  LaneMask Mask = 0;
  for (int Lane = 0; Lane < WarpSize; ++Lane)
    Mask |= Holds(Lane) ? LaneBit[Lane] : 0;
  return Mask;
}

} // namespace gnnc::sim

#endif
