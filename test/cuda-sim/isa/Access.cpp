#include "test/cuda-sim/isa/Access.h"

#include "test/cuda-sim/core/Fault.h"

#include <utility>

namespace gnnc::sim {
namespace {

/// A run of valid addresses.
struct Region {
  const char *Name = "no allocation";
  uint64_t Base = 0;
  std::span<std::byte> Bytes;
  /// The distance between the copies of two lanes, in local memory.
  uint64_t LaneStride = 0;
  Allocation *Global = nullptr;
};

} // namespace

static Region regionAround(Warp &W, Space Where, uint64_t Address) {
  uint64_t Base = 0;
  if (Where == Space::Generic) {
    Where = Space::Global;
    for (Space Window : {Space::Shared, Space::Local, Space::Param}) {
      if (Address >> 56 == genericWindow(Window) >> 56) {
        Where = Window;
        Base = genericWindow(Window);
      }
    }
  }
  Grid &Launch = W.Launch;
  if (Where == Space::Shared)
    return {"shared memory", Base, Launch.Shared};
  if (Where == Space::Param)
    return {"the parameters", Base, Launch.Parameters};
  if (uint64_t Size = Launch.Code.LocalBytes; Where == Space::Local)
    return {"local memory", Base, {W.Local.data(), Size}, Size};
  Allocation *Found = Launch.Card.Memory.nearest(Address);
  if (!Found)
    return {};
  return {"an allocation", Found->Base, Found->Bytes, 0,
          Where == Space::Global ? Found : nullptr};
}

[[noreturn]] static void refuse(const Region &Around, uint64_t Offset, int Lane,
                                const Access &Wanted) {
  uint64_t Size = Around.Bytes.size();
  bool Inside = Offset < Size && Wanted.Bytes <= Size - Offset;
  throw Fault(
      Inside ? CUDA_ERROR_MISALIGNED_ADDRESS : CUDA_ERROR_ILLEGAL_ADDRESS,
      "lane " + std::to_string(Lane) + " makes " +
          (Inside ? "a misaligned" : "an out-of-bounds") + " access of " +
          std::to_string(Wanted.Bytes) + " bytes at offset " +
          std::to_string(static_cast<int64_t>(Offset)) + " in " + Around.Name +
          " of " + std::to_string(Size) + " bytes");
}

static void countSectors(Grid &Launch, Allocation &Memory, uint64_t Offset,
                         uint64_t Bytes) {
  if (Memory.Touched.empty())
    Memory.Touched.resize(Memory.Bytes.size() / SectorBytes + 1);
  uint64_t Now = Launch.Card.Clock;
  for (uint64_t Sector = Offset / SectorBytes;
       Sector * SectorBytes < Offset + Bytes; ++Sector) {
    uint64_t Last = std::exchange(Memory.Touched[Sector], Now);
    Launch.Counted.Sectors += Last < Now ? 1 : 0;
    Launch.Counted.BlockSectors += Last <= Launch.BlockStart ? 1 : 0;
    Launch.Counted.LaunchSectors += Last <= Launch.LaunchStart ? 1 : 0;
  }
}

/// Refuses a sector that one launch both writes and reads as if constant.
static void claim(Allocation &Memory, const Lanes<uint64_t> &Addresses,
                  uint64_t Shift, LaneMask Mask, int32_t Claim) {
  int32_t *Claims = Memory.Claims.data();
  bool Clash = false;
  forEachLane(Mask, [&](int Lane) {
    int32_t &Last = Claims[(Addresses[Lane] + Shift) / SectorBytes];
    Clash |= Last == -Claim;
    Last = Claim;
  });
  require(!Clash, CUDA_ERROR_LAUNCH_FAILED,
          "the launch both writes memory and reads it with ld.global.nc");
}

Lanes<std::byte *> locate(Warp &W, const Lanes<uint64_t> &Addresses,
                          LaneMask Mask, const Access &Wanted) {
  Machine &Card = W.Launch.Card;
  ++Card.Clock;
  Lanes<std::byte *> Places;
  // Each turn serves every lane in one region, which is nearly always all.
  while (Mask) {
    int First = std::countr_zero(Mask);
    Region Around =
        regionAround(W, Wanted.Where, Addresses[First] + Wanted.Offset);
    uint64_t Shift = Wanted.Offset - Around.Base;
    uint64_t Starts = Around.Bytes.size() >= Wanted.Bytes
                          ? Around.Bytes.size() - Wanted.Bytes + 1
                          : 0;
    uint64_t LowBits = Wanted.Alignment - 1;
    LaneMask Served = Mask & lanesWhere([&](int Lane) {
                        uint64_t Offset = Addresses[Lane] + Shift;
                        return (Offset | (Offset & LowBits) << 56) < Starts;
                      });
    if (!(Served & LaneBit[First]))
      refuse(Around, Addresses[First] + Shift, First, Wanted);
    forEachLane(Served, [&](int Lane) {
      Places[Lane] = Around.Bytes.data() + Lane * Around.LaneStride +
                     (Addresses[Lane] + Shift);
    });
    if (Around.Global && Wanted.Use != Intent::Read)
      claim(*Around.Global, Addresses, Shift, Served,
            Wanted.Use == Intent::Write ? Card.Launches : -Card.Launches);
    if (Around.Global && !Card.Config.CountsFile.empty())
      forEachLane(Served, [&](int Lane) {
        countSectors(W.Launch, *Around.Global, Addresses[Lane] + Shift,
                     Wanted.Bytes);
      });
    Mask &= ~Served;
  }
  return Places;
}

} // namespace gnnc::sim
