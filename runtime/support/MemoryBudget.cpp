#include "runtime/support/MemoryBudget.h"

#include "runtime/support/Error.h"
#include "runtime/support/SpinLock.h"

#include <algorithm>
#include <array>
#include <atomic>
#include <charconv>
#include <csignal>
#include <cstdlib>
#include <fcntl.h>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>
#include <utility>

namespace gnnc {
namespace {

struct Region {
  size_t Bytes;
  bool Evictable;
};

struct Ledger {
  SpinLock Lock;
  ScratchFolder Scratch;
  std::map<void *, Region> Regions;
  /// The total of the regions that cannot be evicted.
  size_t Held = 0;
  /// /proc/self/statm, and the resident pages at which to evict.
  int Usage = -1;
  size_t Trigger = 0;
};

/// 0 while there is no budget.
std::atomic<size_t> Limit;
Ledger Books;

size_t residentPages() {
  std::array<char, 64> Text{};
  size_t Pages = 0;
  if (pread(Books.Usage, Text.data(), Text.size(), 0) > 0)
    std::from_chars(std::find(Text.begin(), Text.end() - 1, ' ') + 1,
                    Text.end(), Pages);
  return Pages;
}

/// A signal, unlike a thread, cannot be kept waiting by a busy machine while
/// the work goes on.
void onTimer(int) {
  Books.Lock.runIfFree([] {
    if (residentPages() > Books.Trigger)
      for (const auto &[Address, Mapped] : Books.Regions)
        if (Mapped.Evictable)
          madvise(Address, Mapped.Bytes, MADV_DONTNEED);
  });
}

} // namespace

MemoryBudget::MemoryBudget(size_t Bytes, const ScratchFolder &Scratch) {
  Books.Scratch = Scratch;
  Books.Usage = open("/proc/self/statm", O_RDONLY | O_CLOEXEC);
  // The margin covers what a scan can touch between two looks.
  Books.Trigger = Bytes / 8 * 5 / static_cast<size_t>(sysconf(_SC_PAGESIZE));

  struct sigaction Action{};
  Action.sa_handler = onTimer;
  Action.sa_flags = SA_RESTART;
  sigevent Event{};
  Event.sigev_notify = SIGEV_SIGNAL;
  Event.sigev_signo = SIGRTMIN;
  constexpr timespec Period{0, 1'000'000};
  constexpr itimerspec Repeating{Period, Period};
  if (sigaction(SIGRTMIN, &Action, nullptr) != 0 ||
      timer_create(CLOCK_MONOTONIC, &Event, &Timer) != 0 ||
      timer_settime(Timer, 0, &Repeating, nullptr) != 0)
    throwSystemError("cannot watch the memory budget");
  Limit = Bytes;
}

MemoryBudget::~MemoryBudget() {
  timer_delete(Timer);
  const std::scoped_lock Guard(Books.Lock);
  Limit = 0;
  close(std::exchange(Books.Usage, -1));
  Books.Regions.clear();
  Books.Held = 0;
}

size_t MemoryBudget::windowBytes() { return Limit == 0 ? SIZE_MAX : Limit / 6; }

bool MemoryBudget::mustSpill(size_t MoreBytes) {
  if (Limit == 0)
    return false;
  const std::scoped_lock Guard(Books.Lock);
  return Books.Held + MoreBytes > Limit / 8;
}

const ScratchFolder &MemoryBudget::scratch() { return Books.Scratch; }

void MemoryBudget::track(void *Address, size_t Bytes, bool Evictable) {
  if (Limit == 0)
    return;
  const std::scoped_lock Guard(Books.Lock);
  Books.Regions[Address] = {Bytes, Evictable};
  Books.Held += Evictable ? 0 : Bytes;
}

void MemoryBudget::forget(void *Address) {
  if (Limit == 0)
    return;
  const std::scoped_lock Guard(Books.Lock);
  const auto Node = Books.Regions.extract(Address);
  if (Node && !Node.mapped().Evictable)
    Books.Held -= Node.mapped().Bytes;
}

} // namespace gnnc
