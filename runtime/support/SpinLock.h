#ifndef GNNC_RUNTIME_SUPPORT_SPINLOCK_H
#define GNNC_RUNTIME_SUPPORT_SPINLOCK_H

#include <atomic>
#include <cerrno>
#include <sched.h>

namespace gnnc {

/// Guards what a signal handler reads.
class SpinLock {
public:
  void lock() {
    while (Taken.test_and_set(std::memory_order_acquire))
      sched_yield();
  }
  void unlock() { Taken.clear(std::memory_order_release); }

  /// For a handler, which must neither wait nor change `errno`.
  void runIfFree(auto Work) {
    if (Taken.test_and_set(std::memory_order_acquire))
      return;
    const int Saved = errno;
    Work();
    errno = Saved;
    unlock();
  }

private:
  std::atomic_flag Taken;
};

} // namespace gnnc

#endif
