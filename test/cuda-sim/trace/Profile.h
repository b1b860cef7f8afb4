// What the warps of one launch did: the paths that they took through the PTX,
// and the traffic of each line.

#ifndef GNNC_TEST_CUDA_SIM_TRACE_PROFILE_H
#define GNNC_TEST_CUDA_SIM_TRACE_PROFILE_H

#include "test/cuda-sim/core/Lanes.h"
#include "test/cuda-sim/trace/Caches.h"

#include <string>
#include <unordered_map>

namespace gnnc::sim {

/// How often a warp entered a basic block, and every lane that ever did.
struct Visits {
  uint32_t Count = 0;
  LaneMask Lanes = 0;
};

/// The totals of one load or store.
struct Traffic {
  uint64_t Accesses = 0;
  /// Cycles of the L1's data path, which also serves shared memory.
  uint64_t Wavefronts = 0;
  /// Accesses whose slowest sector came from that level.
  uint64_t FromL2 = 0, FromMemory = 0;
  /// Sectors that passed L1, and those of them that passed L2.
  uint64_t L2Sectors = 0, MemorySectors = 0;
};

/// One access by a warp: `Bytes` at the offset of each lane in `Mask`.
struct Footprint {
  const std::array<uint64_t, WarpSize> &Offsets;
  LaneMask Mask;
  uint64_t Bytes;
};

class Profile {
public:
  /// For a kernel on those lines of the PTX.
  Profile(int FirstLine, int LastLine, uint64_t Warps);

  /// Notes the path of the warp with that number in the grid.
  void addWarp(uint64_t Number, std::span<const Visits> Path);
  void addGlobal(int Line, const Footprint &Touched, Intent Use,
                 Allocation &Memory, Caches &Levels);
  void addShared(int Line, const Footprint &Touched);

  /// The distinct paths, as bytes, with their numbers. Most warps share one.
  std::unordered_map<std::string, uint32_t> Paths;
  std::vector<uint32_t> PathOfWarp;
  /// By PTX line, from `FirstLine`.
  std::vector<Traffic> Lines;
  int FirstLine;
};

} // namespace gnnc::sim

#endif
