// Device memory, under addresses that the host cannot read.

#ifndef GNNC_TEST_CUDA_SIM_CORE_MEMORY_H
#define GNNC_TEST_CUDA_SIM_CORE_MEMORY_H

#include <cstddef>
#include <cstdint>
#include <memory>
#include <span>
#include <vector>

namespace gnnc::sim {

inline constexpr uint64_t SectorBytes = 32;

/// Fills memory with a pattern that is a NaN in every float format and a huge
/// index in every integer one.
void poison(std::span<std::byte> Bytes);

/// ld.global.nc reads through a cache that does not see the launch's writes.
enum class Intent : uint8_t { Read, ReadCached, Write };

/// When a sector last entered each cache. See trace/Caches.h.
struct CacheStamps {
  uint64_t L1 = 0, L2 = 0;
};

struct Allocation {
  uint64_t Base = 0;
  std::vector<std::byte> Bytes;
  bool Managed = false;
  /// The part that takes none of the card's memory.
  uint64_t OnHost = 0;
  /// When each sector was last touched. Empty until traffic is counted.
  std::vector<uint64_t> Touched;
  /// For each sector. Empty until a run is traced.
  std::vector<CacheStamps> Cached;
  /// For each sector, the last launch that wrote it or, negated, the last that
  /// read it with ld.global.nc.
  std::vector<int32_t> Claims;
};

class DeviceMemory {
public:
  /// Poisoned memory, aligned to 256 bytes and no more.
  uint64_t allocate(uint64_t Size);
  void release(uint64_t Address);
  void releaseAll();
  /// Stops counting a range as used.
  void keepOnHost(uint64_t Address, uint64_t Size);

  /// The live allocation that `Address` is in or near, or null.
  [[nodiscard]] Allocation *nearest(uint64_t Address) const {
    uint64_t Slot = (Address >> SlotShift) - FirstSlot;
    return Slot < Slots.size() ? Slots[Slot].get() : nullptr;
  }

  /// The content of a range. Throws `CUDA_ERROR_ILLEGAL_ADDRESS` unless one
  /// allocation holds all of it.
  [[nodiscard]] std::span<std::byte> bytes(uint64_t Address,
                                           uint64_t Size) const;

  [[nodiscard]] uint64_t used() const { return Used; }

private:
  // Every allocation has a terabyte of addresses that is never used again, so
  // that overruns and stale pointers hit nothing. Bit 62 makes them invalid on
  // the host.
  static constexpr int SlotShift = 40;
  static constexpr uint64_t FirstSlot = uint64_t{1} << (62 - SlotShift);

  std::vector<std::unique_ptr<Allocation>> Slots;
  uint64_t Used = 0;
};

} // namespace gnnc::sim

#endif
