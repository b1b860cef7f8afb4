#ifndef GNNC_RUNTIME_SUPPORT_MEMORYBUDGET_H
#define GNNC_RUNTIME_SUPPORT_MEMORYBUDGET_H

#include "runtime/support/ScratchFile.h"

#include <ctime>

namespace gnnc {

/// While one exists, the process keeps its resident memory under a limit.
///
/// Arrays get an eighth of the limit, and beyond that live in scratch files. A
/// timer takes the pages of those, and of mapped files, out of memory as the
/// limit nears. That is cheap for arrays that are used in order, so work that
/// jumps about goes window by window, in pinned arrays of `windowBytes`.
class MemoryBudget {
public:
  MemoryBudget(size_t Bytes, const ScratchFolder &Scratch);
  MemoryBudget(const MemoryBudget &) = delete;
  MemoryBudget &operator=(const MemoryBudget &) = delete;
  ~MemoryBudget();

  /// The most that one piece of work may use in no order. Two may run at once.
  /// It is SIZE_MAX with no budget.
  static size_t windowBytes();

  // What follows is for Memory and MappedFile.

  static bool mustSpill(size_t MoreBytes);
  static const ScratchFolder &scratch();
  static void track(void *Address, size_t Bytes, bool Evictable);
  static void forget(void *Address);

private:
  timer_t Timer{};
};

} // namespace gnnc

#endif
