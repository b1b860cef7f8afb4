// The state that instructions work on.

#ifndef GNNC_TEST_CUDA_SIM_PTX_WARP_H
#define GNNC_TEST_CUDA_SIM_PTX_WARP_H

#include "test/cuda-sim/core/Counts.h"
#include "test/cuda-sim/core/Memory.h"
#include "test/cuda-sim/core/Settings.h"
#include "test/cuda-sim/ptx/Kernel.h"
#include "test/cuda-sim/trace/Trace.h"

#include <bit>
#include <random>

namespace gnnc::sim {

/// What outlives a launch.
struct Machine {
  Settings Config;
  DeviceMemory Memory;
  Counts Counted;
  std::optional<Trace> Traced;
  std::mt19937_64 Random;
  /// Ticks at each counted access to global memory.
  uint64_t Clock = 0;
  /// Numbers the launches from 1.
  int32_t Launches = 0;

  /// See `Trace::add`.
  void trace(const char *Kind, std::initializer_list<Span> Touched = {},
             std::initializer_list<int64_t> Sizes = {}) {
    if (Traced)
      Traced->add(Kind, Touched, Sizes);
  }
};

/// One launch, and its current block.
struct Grid {
  Machine &Card;
  const Kernel &Code;
  KernelCounts &Counted;
  Dimensions GridSize, BlockSize, Block;
  std::vector<std::byte> Parameters, Shared;
  /// The machine's clock when the launch and the block began.
  uint64_t LaunchStart = 0, BlockStart = 0;
  /// Present if the run is traced.
  std::optional<Profile> Profiled;
};

struct Warp {
  struct alignas(64) Line {
    std::array<std::byte, 64> Bytes;
  };

  explicit Warp(Grid &Launch) : Launch(Launch) {}

  template <typename T> Lanes<T> &lanes(Register R) {
    return *reinterpret_cast<Lanes<T> *>(
        reinterpret_cast<std::byte *>(Registers.data()) + R);
  }

  Grid &Launch;
  std::vector<Line> Registers;
  /// The local memory of each lane in turn.
  std::vector<std::byte> Local;
  /// Its visits to each basic block.
  std::vector<Visits> Path;
  /// Its number in the block.
  uint32_t Index = 0;
  /// The next instruction of each lane that is not running now.
  Lanes<uint32_t> Pc{};
  /// The lanes that have not exited, and those of them that wait for others.
  LaneMask Alive = 0, Waiting = 0;
  /// The whole warp waits for the block.
  bool AtBarrier = false;
};

} // namespace gnnc::sim

#endif
