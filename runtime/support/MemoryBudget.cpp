#include "runtime/support/MemoryBudget.h"

#include "runtime/support/Error.h"

#include <atomic>
#include <cerrno>
#include <chrono>
#include <cstdlib>
#include <fcntl.h>
#include <fstream>
#include <map>
#include <mutex>
#include <sys/mman.h>
#include <unistd.h>

namespace gnnc {
namespace {

struct Region {
  size_t Bytes;
  bool Evictable;
};

struct Ledger {
  std::mutex Lock;
  std::filesystem::path Scratch;
  std::map<void *, Region> Regions;
  /// The total of the regions that cannot be evicted.
  size_t Held = 0;
};

/// 0 while there is no budget.
std::atomic<size_t> Limit;

Ledger &ledger() {
  static Ledger Instance;
  return Instance;
}

size_t residentBytes() {
  size_t Total = 0, Resident = 0;
  std::ifstream("/proc/self/statm") >> Total >> Resident;
  return Resident * static_cast<size_t>(sysconf(_SC_PAGESIZE));
}

void evictAll() {
  const std::scoped_lock Guard(ledger().Lock);
  for (const auto &[Address, Mapped] : ledger().Regions)
    if (Mapped.Evictable)
      madvise(Address, Mapped.Bytes, MADV_DONTNEED);
}

void watch(const std::stop_token &Stop) {
  // The margin covers what a scan can touch between two looks.
  const size_t Trigger = Limit / 8 * 5;
  while (!Stop.stop_requested()) {
    if (residentBytes() > Trigger)
      evictAll();
    std::this_thread::sleep_for(std::chrono::milliseconds(1));
  }
}

} // namespace

MemoryBudget::MemoryBudget(size_t Bytes,
                           const std::filesystem::path &ScratchFolder) {
  ledger().Scratch = ScratchFolder;
  Limit = Bytes;
  Watcher = std::jthread(watch);
}

MemoryBudget::~MemoryBudget() {
  const std::scoped_lock Guard(ledger().Lock);
  Limit = 0;
  ledger().Regions.clear();
  ledger().Held = 0;
}

size_t MemoryBudget::windowBytes() { return Limit == 0 ? SIZE_MAX : Limit / 6; }

bool MemoryBudget::mustSpill(size_t MoreBytes) {
  if (Limit == 0)
    return false;
  const std::scoped_lock Guard(ledger().Lock);
  return ledger().Held + MoreBytes > Limit / 8;
}

int MemoryBudget::openScratchFile() {
  std::string Name = ledger().Scratch / ".gnnc-scratch-XXXXXX";
  const int File = mkostemp(Name.data(), O_CLOEXEC);
  if (File < 0)
    throwSystemError("cannot make a scratch file in " +
                     ledger().Scratch.string());
  unlink(Name.c_str());
  return File;
}

void MemoryBudget::extendScratchFile(int File, size_t Bytes) {
  // A full disk would otherwise show as a signal, on some later write.
  errno = posix_fallocate(File, 0, static_cast<off_t>(Bytes));
  if (errno != 0)
    throwSystemError("cannot make a scratch file of " + formatBytes(Bytes) +
                     " in " + ledger().Scratch.string());
}

void MemoryBudget::track(void *Address, size_t Bytes, bool Evictable) {
  if (Limit == 0)
    return;
  const std::scoped_lock Guard(ledger().Lock);
  ledger().Regions[Address] = {Bytes, Evictable};
  ledger().Held += Evictable ? 0 : Bytes;
}

void MemoryBudget::forget(void *Address) {
  if (Limit == 0)
    return;
  const std::scoped_lock Guard(ledger().Lock);
  const auto Node = ledger().Regions.extract(Address);
  if (Node && !Node.mapped().Evictable)
    ledger().Held -= Node.mapped().Bytes;
}

} // namespace gnnc
