#include "runtime/support/Memory.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Error.h"
#include "runtime/support/MemoryBudget.h"

#include <atomic>
#include <cstdlib>
#include <cstring>
#include <limits>
#include <malloc.h>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace gnnc {

static constexpr size_t Padding = GNNC_BUFFER_ALIGNMENT;
static constexpr size_t SmallestMapping = size_t{1} << 17U;

/// From here on, rounding up to a huge page wastes little.
static constexpr size_t SmallestWithHugePages = size_t{32} << 20U;

static std::atomic<size_t> MappedBytes = 0;

static bool isMapped(size_t Capacity) { return Capacity >= SmallestMapping; }

static void *allocate(size_t Capacity, int File) {
  if (isMapped(Capacity))
    return mmap(nullptr, Capacity + Padding, PROT_READ | PROT_WRITE,
                File < 0 ? MAP_PRIVATE | MAP_ANONYMOUS : MAP_SHARED, File, 0);
  void *Data = std::aligned_alloc(Padding, Capacity + Padding);
  return Data == nullptr ? MAP_FAILED
                         : std::memset(Data, 0, Capacity + Padding);
}

Memory::~Memory() {
  if (isMapped(Capacity)) {
    MemoryBudget::forget(Data);
    munmap(Data, Capacity + Padding);
    MappedBytes -= Capacity;
  } else {
    std::free(Data);
  }
}

void Memory::grow(size_t Wanted, bool Spill) {
  if (isMapped(Capacity) && Spill == bool(File)) {
    if (Spill)
      MemoryBudget::scratch().extendFile(File, Wanted + Padding);
    MemoryBudget::forget(Data);
    void *Grown =
        mremap(Data, Capacity + Padding, Wanted + Padding, MREMAP_MAYMOVE);
    if (Grown == MAP_FAILED)
      throwSystemError("cannot allocate " + formatBytes(Wanted));
    Data = Grown;
    MappedBytes += Wanted - std::exchange(Capacity, Wanted);
    return;
  }
  Memory Fresh;
  Fresh.Pinned = Pinned;
  if (Spill) {
    Fresh.File = MemoryBudget::scratch().createFile();
    MemoryBudget::scratch().extendFile(Fresh.File, Wanted + Padding);
  }
  void *Address = allocate(Wanted, Fresh.File.Number);
  if (Address == MAP_FAILED)
    throwSystemError("cannot allocate " + formatBytes(Wanted));
  Fresh.Data = Address;
  Fresh.Capacity = Wanted;
  MappedBytes += isMapped(Wanted) ? Wanted : 0;
  if (Data != nullptr)
    std::memcpy(Address, Data, Capacity);
  swap(Fresh);
}

void Memory::reserve(size_t Count, size_t Size) {
  if (Count > std::numeric_limits<size_t>::max() / 2 / Size)
    throw Error("out of memory: an array has too many elements");
  const size_t Wanted = ((Count * Size) + Padding - 1) / Padding * Padding;
  if (Data != nullptr && Wanted <= Capacity)
    return;
  const bool Counted = isMapped(Wanted) && !Pinned;
  grow(Wanted, File || (Counted && MemoryBudget::mustSpill(Wanted - Capacity)));
  if (Counted)
    MemoryBudget::track(Data, Capacity, /*Evictable=*/bool(File));
  if (!File && Capacity >= (Pinned ? SmallestMapping : SmallestWithHugePages))
    madvise(Data, Capacity + Padding, MADV_HUGEPAGE);
}

void Memory::swap(Memory &Other) noexcept {
  std::swap(Data, Other.Data);
  std::swap(Capacity, Other.Capacity);
  std::swap(File, Other.File);
  std::swap(Pinned, Other.Pinned);
}

size_t heapBytes() {
  const struct mallinfo2 Heap = mallinfo2();
  return Heap.uordblks + Heap.hblkhd + MappedBytes;
}

} // namespace gnnc
