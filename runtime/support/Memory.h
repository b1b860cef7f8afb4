#ifndef GNNC_RUNTIME_SUPPORT_MEMORY_H
#define GNNC_RUNTIME_SUPPORT_MEMORY_H

#include "runtime/support/OpenFile.h"

#include <cstddef>

namespace gnnc {

/// The zeroed, aligned and padded bytes behind an Array. Large ones come
/// straight from the kernel: they cost nothing until touched, grow without a
/// copy, and go back when freed.
class Memory {
public:
  ~Memory();

  void *data() const { return Data; }
  size_t capacity() const { return Capacity; }

  /// Grows to hold `Count` elements of `Size` bytes, or throws an Error.
  void reserve(size_t Count, size_t Size);

  /// Says, before the first `reserve`, that it will be used in no order. It
  /// then gets huge pages, and a MemoryBudget leaves it in memory.
  void pin() { Pinned = true; }

  void swap(Memory &Other) noexcept;

private:
  void grow(size_t Wanted, bool Spill);

  void *Data = nullptr;
  size_t Capacity = 0;
  /// The scratch file that holds it, if any.
  OpenFile File;
  bool Pinned = false;
};

/// The bytes that the heap and all Arrays hold now, without mapped files.
size_t heapBytes();

} // namespace gnnc

#endif
