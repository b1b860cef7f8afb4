#include "runtime/support/MappedFile.h"

#include "runtime/support/Error.h"
#include "runtime/support/MemoryBudget.h"

#include <sys/mman.h>
#include <unistd.h>

namespace gnnc {

MappedFile::MappedFile(const std::filesystem::path &Path) : InputFile(Path) {
  const OpenFile File(takeDescriptor());
  void *Address = size() == 0 ? nullptr
                              : mmap(nullptr, size(), PROT_READ, MAP_SHARED,
                                     File.Number, 0);
  if (Address == MAP_FAILED)
    throwSystemError("cannot read " + Path.string());
  Data = static_cast<char *>(Address);
  MemoryBudget::track(Data, size(), /*Evictable=*/true);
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
  if (!Part.empty())
    madvise(Data + Start, Offset + Part.size() - Start, MADV_DONTNEED);
}

} // namespace gnnc
