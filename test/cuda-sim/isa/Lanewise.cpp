#include "test/cuda-sim/isa/Lanewise.h"

namespace gnnc::sim {

template <typename T>
static void blendLanes(T *__restrict To, const T *__restrict From, T Mask) {
  for (T Lane = 0; Lane < WarpSize; ++Lane)
    To[Lane] ^= (To[Lane] ^ From[Lane]) & (0 - (Mask >> Lane & 1));
}

void blend(Lanes<uint32_t> &To, const Lanes<uint32_t> &From, LaneMask Mask) {
  blendLanes(To.data(), From.data(), Mask);
}

void blend(Lanes<uint64_t> &To, const Lanes<uint64_t> &From, LaneMask Mask) {
  blendLanes(To.data(), From.data(), uint64_t{Mask});
}

} // namespace gnnc::sim
