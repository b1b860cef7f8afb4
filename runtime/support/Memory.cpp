#include "runtime/support/Memory.h"

#include "runtime/abi/gnnc_abi.h"
#include "runtime/support/Error.h"

#include <cstdlib>
#include <cstring>
#include <limits>
#include <sys/mman.h>
#include <utility>

namespace gnnc {

static constexpr size_t Padding = GNNC_BUFFER_ALIGNMENT;
static constexpr size_t SmallestMapping = size_t{1} << 17U;

static bool isMapped(size_t Capacity) { return Capacity >= SmallestMapping; }

static void *allocate(size_t Capacity) {
  if (isMapped(Capacity))
    return mmap(nullptr, Capacity + Padding, PROT_READ | PROT_WRITE,
                MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  void *Data = std::aligned_alloc(Padding, Capacity + Padding);
  return Data == nullptr ? MAP_FAILED
                         : std::memset(Data, 0, Capacity + Padding);
}

Memory::~Memory() {
  if (isMapped(Capacity))
    munmap(Data, Capacity + Padding);
  else
    std::free(Data);
}

void Memory::reserve(size_t Count, size_t Size) {
  if (Count > std::numeric_limits<size_t>::max() / 2 / Size)
    throw Error("out of memory: an array has too many elements");
  const size_t Wanted = ((Count * Size) + Padding - 1) / Padding * Padding;
  if (Data != nullptr && Wanted <= Capacity)
    return;
  void *Grown = isMapped(Capacity) ? mremap(Data, Capacity + Padding,
                                            Wanted + Padding, MREMAP_MAYMOVE)
                                   : allocate(Wanted);
  if (Grown == MAP_FAILED)
    throwSystemError("cannot allocate " + formatBytes(Wanted));
  if (Data != nullptr && !isMapped(Capacity)) {
    std::memcpy(Grown, Data, Capacity);
    std::free(Data);
  }
  Data = Grown;
  Capacity = Wanted;
}

void Memory::swap(Memory &Other) noexcept {
  std::swap(Data, Other.Data);
  std::swap(Capacity, Other.Capacity);
}

} // namespace gnnc
