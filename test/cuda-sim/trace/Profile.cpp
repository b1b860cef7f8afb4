#include "test/cuda-sim/trace/Profile.h"

#include <algorithm>

namespace gnnc::sim {

/// The L1 serves one line, or one word of each of its banks, in a cycle.
constexpr uint64_t Banks = 32, WordBytes = 4, LineBytes = Banks * WordBytes;

Profile::Profile(int FirstLine, int LastLine, uint64_t Warps)
    : PathOfWarp(Warps), Lines(LastLine - FirstLine + 1), FirstLine(FirstLine) {
}

void Profile::addWarp(uint64_t Number, std::span<const Visits> Path) {
  std::string Bytes(reinterpret_cast<const char *>(Path.data()),
                    Path.size_bytes());
  PathOfWarp[Number] =
      Paths.try_emplace(std::move(Bytes), Paths.size()).first->second;
}

/// The lanes that do not share a unit of memory with the lane before.
static LaneMask leadingLanes(const Footprint &Touched, uint64_t Unit) {
  LaneMask AsPrevious = 0;
  for (int Lane = 1; Lane < WarpSize; ++Lane)
    AsPrevious |= (Touched.Offsets[Lane] ^ Touched.Offsets[Lane - 1]) < Unit
                      ? LaneBit[Lane]
                      : 0;
  return Touched.Mask & ~(AsPrevious & Touched.Mask << 1);
}

/// Registers take 8 bytes for each lane in a cycle, even from a broadcast.
static uint64_t leastWavefronts(const Footprint &Touched) {
  return Touched.Bytes == 16 ? 2 : 1;
}

void Profile::addGlobal(int Line, const Footprint &Touched, Intent Use,
                        Allocation &Memory, Caches &Levels) {
  Traffic &Total = Lines[Line - FirstLine];
  Level Slowest = Level::L1;
  forEachLane(leadingLanes(Touched, SectorBytes), [&](int Lane) {
    uint64_t Offset = Touched.Offsets[Lane];
    for (uint64_t Sector = Offset / SectorBytes;
         Sector * SectorBytes < Offset + Touched.Bytes; ++Sector) {
      Level From = Use == Intent::Write ? Levels.passL1(Memory, Sector)
                                        : Levels.read(Memory, Sector);
      Total.L2Sectors += From != Level::L1 ? 1 : 0;
      Total.MemorySectors += From == Level::Memory ? 1 : 0;
      Slowest = std::max(Slowest, From);
    }
  });
  Lanes<uint64_t> Seen;
  uint64_t Distinct = 0;
  forEachLane(leadingLanes(Touched, LineBytes), [&](int Lane) {
    Seen[Distinct] = Touched.Offsets[Lane] / LineBytes;
    auto *Last = Seen.data() + Distinct;
    Distinct += std::find(Seen.data(), Last, *Last) == Last ? 1 : 0;
  });
  ++Total.Accesses;
  Total.Wavefronts += std::max(Distinct, leastWavefronts(Touched));
  Total.FromL2 += Slowest == Level::L2 ? 1 : 0;
  Total.FromMemory += Slowest == Level::Memory ? 1 : 0;
}

void Profile::addShared(int Line, const Footprint &Touched) {
  // Accesses are aligned to their size, so two conflict if they start in one
  // bank. Lanes that ask for the address that a bank last served share it.
  std::array<uint64_t, Banks> Last;
  std::array<uint8_t, Banks> Turns{};
  forEachLane(leadingLanes(Touched, WordBytes), [&](int Lane) {
    uint64_t Word = Touched.Offsets[Lane] / WordBytes;
    uint64_t Bank = Word % Banks;
    Turns[Bank] += Turns[Bank] == 0 || Last[Bank] != Word ? 1 : 0;
    Last[Bank] = Word;
  });
  Traffic &Total = Lines[Line - FirstLine];
  ++Total.Accesses;
  Total.Wavefronts +=
      std::max<uint64_t>(std::ranges::max(Turns), leastWavefronts(Touched));
}

} // namespace gnnc::sim
