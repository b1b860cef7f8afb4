#include "runtime/support/MappedFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/MemoryBudget.h"

#include <sys/mman.h>
#include <unistd.h>

namespace gnnc {

static bool CopiesFiles = false;

void copyMappedFiles() { CopiesFiles = true; }

/// Gives MAP_FAILED, with `errno` set, unless it read all `Size` bytes.
static void *copyToMemory(const OpenFile &File, size_t Size) {
  void *Copy = mmap(nullptr, Size, PROT_READ | PROT_WRITE,
                    MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (Copy == MAP_FAILED)
    return Copy;
  // Gathers miss the TLB on nearly every row unless the pages are huge.
  madvise(Copy, Size, MADV_HUGEPAGE);
  for (size_t Done = 0; Done < Size;) {
    const ssize_t Count =
        read(File.Number, static_cast<char *>(Copy) + Done, Size - Done);
    if (Count == 0 || (Count < 0 && errno != EINTR)) {
      const int Cause = Count == 0 ? ENODATA : errno;
      munmap(Copy, Size);
      errno = Cause;
      return MAP_FAILED;
    }
    Done += std::max<ssize_t>(Count, 0);
  }
  return Copy;
}

MappedFile::MappedFile(const std::filesystem::path &Path) : InputFile(Path) {
  const OpenFile File(takeDescriptor());
  void *Address = nullptr;
  if (size() > 0)
    Address = CopiesFiles ? copyToMemory(File, size())
                          : mmap(nullptr, size(), PROT_READ, MAP_SHARED,
                                 File.Number, 0);
  if (Address == MAP_FAILED)
    throwSystemError("cannot read " + Path.string());
  Data = static_cast<char *>(Address);
  MemoryBudget::track(Data, size(), /*Evictable=*/!CopiesFiles);
}

MappedFile::~MappedFile() {
  MemoryBudget::forget(Data);
  if (Data != nullptr)
    munmap(Data, size());
}

void MappedFile::evict(std::string_view Part) const {
  const auto Page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto Offset = static_cast<size_t>(Part.data() - Data);
  const size_t Start = Offset / Page * Page;
  if (!Part.empty() && !CopiesFiles)
    madvise(Data + Start, Offset + Part.size() - Start, MADV_DONTNEED);
}

} // namespace gnnc
