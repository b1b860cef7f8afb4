#include "runtime/support/MappedFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/MemoryBudget.h"

#include <fcntl.h>
#include <sys/mman.h>
#include <sys/stat.h>
#include <unistd.h>

namespace gnnc {

MappedFile::MappedFile(const std::filesystem::path &Path) {
  const std::string Failure = "cannot read " + Path.string();
  const int Descriptor = open(Path.c_str(), O_RDONLY | O_CLOEXEC | O_NONBLOCK);
  if (Descriptor < 0)
    throwSystemError(Failure);
  struct stat Status{};
  const bool Regular =
      fstat(Descriptor, &Status) == 0 && S_ISREG(Status.st_mode);
  Size = Regular ? static_cast<size_t>(Status.st_size) : 0;
  void *Address =
      Size == 0 ? nullptr
                : mmap(nullptr, Size, PROT_READ, MAP_SHARED, Descriptor, 0);
  close(Descriptor);
  if (!Regular)
    throw Error(Failure + ": it is not a regular file");
  if (Address == MAP_FAILED)
    throwSystemError(Failure);
  Data = static_cast<char *>(Address);
  MemoryBudget::track(Data, Size, /*Evictable=*/true);
}

MappedFile::~MappedFile() {
  MemoryBudget::forget(Data);
  if (Data != nullptr)
    munmap(Data, Size);
}

void MappedFile::evict(std::string_view Part) const {
  const auto Page = static_cast<size_t>(sysconf(_SC_PAGESIZE));
  const auto Offset = static_cast<size_t>(Part.data() - Data);
  const size_t Start = Offset / Page * Page;
  if (!Part.empty())
    madvise(Data + Start, Offset + Part.size() - Start, MADV_DONTNEED);
}

} // namespace gnnc
