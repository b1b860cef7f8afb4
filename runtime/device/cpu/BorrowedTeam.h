// The threads of a program that has OpenMP, such as PyTorch.

#ifndef GNNC_RUNTIME_DEVICE_CPU_BORROWEDTEAM_H
#define GNNC_RUNTIME_DEVICE_CPU_BORROWEDTEAM_H

#include "runtime/support/Array.h"

#include <functional>
#include <vector>

namespace gnnc {

/// That program's GOMP_parallel, omp_get_thread_num and omp_get_max_threads,
/// which the libraries of GNU, LLVM and Intel all have.
struct OpenMp {
  void (*Parallel)(void (*)(void *), void *, unsigned Threads, unsigned Flags);
  int (*ThreadNumber)();
  int (*MostThreads)();
};

class BorrowedTeam {
public:
  explicit BorrowedTeam(const OpenMp &Library) : Library(Library) {}

  /// What the program has set for the calling thread.
  int size() const { return Library.MostThreads(); }
  /// Calls `Work` with the number of each of up to `Threads` threads, and
  /// waits. Their own stacks may be too small for kernels, so it gives them
  /// others.
  void run(int Threads, const std::function<void(int)> &Work);

private:
  OpenMp Library;
  std::vector<Array<char>> Stacks;
};

} // namespace gnnc

#endif
