#ifndef GNNC_RUNTIME_SUPPORT_RANDOM_H
#define GNNC_RUNTIME_SUPPORT_RANDOM_H

#include "runtime/abi/Address.h"

namespace gnnc {

/// A SplitMix64 stream that a list of numbers names, so that what is drawn for
/// one thing does not depend on what was drawn for others.
class Random {
public:
  GNNC_ANY_DEVICE explicit Random(uint64_t Seed = 0)
      : State(mix(Seed + Increment)) {}

  /// An independent stream.
  GNNC_ANY_DEVICE Random of(uint64_t Name) const {
    return Random(State ^ mix(Name));
  }

  /// This stream, once that many numbers have been drawn.
  Random after(uint64_t Draws) const {
    Random Later = *this;
    Later.State += Draws * Increment;
    return Later;
  }

  /// Off from uniform by at most `Limit` in 2^64.
  GNNC_ANY_DEVICE int64_t below(int64_t Limit) {
    __uint128_t Bits = mix(State += Increment);
    return static_cast<int64_t>((Bits * static_cast<uint64_t>(Limit)) >> 64);
  }

  GNNC_ANY_DEVICE static uint64_t mix(uint64_t X) {
    X = (X ^ (X >> 30)) * 0xbf58476d1ce4e5b9;
    X = (X ^ (X >> 27)) * 0x94d049bb133111eb;
    return X ^ (X >> 31);
  }

private:
  static constexpr uint64_t Increment = 0x9e3779b97f4a7c15;
  uint64_t State;
};

} // namespace gnnc

#endif
