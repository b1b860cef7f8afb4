#include "runtime/support/ScratchFile.h"

#include "runtime/support/Error.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <sys/mman.h>
#include <unistd.h>

#include <csignal>
#include <cstdlib>
#include <optional>

namespace gnnc {

/// Nothing if the file system does not say.
static std::optional<uint64_t> freeSpace(const ScratchFolder &Folder) {
  std::error_code Unknown;
  const std::filesystem::space_info Space = space(Folder.Path, Unknown);
  return Unknown || Space.capacity == 0 ? std::nullopt
                                        : std::optional(Space.available);
}

static std::string describeNeed(const ScratchFolder &Folder, size_t Bytes,
                                const std::string &Why) {
  const std::optional<uint64_t> Free = freeSpace(Folder);
  return fmt::format(
      "{} of scratch space is needed in {}{}{}; {} picks another folder",
      formatBytes(Bytes), Folder.Path.string(),
      Free ? ", which has " + formatBytes(*Free) + " free" : "",
      Why.empty() ? "" : ": " + Why, Folder.Chooser);
}

ScratchFolder ScratchFolder::usual() {
  const char *Chosen = std::getenv("TMPDIR");
  return {Chosen && *Chosen ? Chosen : "/var/tmp"};
}

std::string ScratchFolder::shortage(size_t Bytes) const {
  return Bytes > freeSpace(*this).value_or(Bytes)
             ? describeNeed(*this, Bytes, "")
             : "";
}

OpenFile ScratchFolder::createFile() const {
  std::string Name = Path / ".gnnc-scratch-XXXXXX";
  OpenFile File(mkostemp(Name.data(), O_CLOEXEC));
  if (!File)
    throwSystemError(fmt::format(
        "cannot make a scratch file in {} ({} picks another folder)",
        Path.string(), Chooser));
  unlink(Name.c_str());
  return File;
}

void ScratchFolder::extendFile(const OpenFile &File, size_t Bytes) const {
  const off_t Held = std::max<off_t>(lseek(File.Number, 0, SEEK_END), 0);
  const size_t More = Bytes - static_cast<size_t>(Held);
  // An allocation that is bound to fail would first fill the disk for everyone.
  if (const std::string Why = shortage(More); !Why.empty())
    throw Error(Why);
  // Some file systems undo an allocation that MemoryBudget's timer interrupts,
  // so it would never end.
  sigset_t Timing, Before;
  sigemptyset(&Timing);
  sigaddset(&Timing, SIGRTMIN);
  pthread_sigmask(SIG_BLOCK, &Timing, &Before);
  int Failure = EINTR;
  while (Failure == EINTR)
    Failure = posix_fallocate(File.Number, 0, static_cast<off_t>(Bytes));
  pthread_sigmask(SIG_SETMASK, &Before, nullptr);
  if (Failure != 0)
    throw Error(
        describeNeed(*this, More, std::generic_category().message(Failure)));
}

void *ScratchFolder::mapFile(size_t Bytes) const {
  const OpenFile File = createFile();
  extendFile(File, Bytes);
  void *Mapped =
      mmap(nullptr, Bytes, PROT_READ | PROT_WRITE, MAP_SHARED, File.Number, 0);
  if (Mapped == MAP_FAILED)
    throwSystemError("cannot map a scratch file of " + formatBytes(Bytes));
  return Mapped;
}

} // namespace gnnc
