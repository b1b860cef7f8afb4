#ifndef GNNC_RUNTIME_SUPPORT_MAPPEDFILE_H
#define GNNC_RUNTIME_SUPPORT_MAPPEDFILE_H

#include "runtime/support/InputFile.h"

#include <string_view>

namespace gnnc {

/// For a library, which cannot `watchInputs`. From here on a MappedFile is a
/// copy in memory, which no later change to the file reaches. Call it before
/// there are other threads.
void copyMappedFiles();

/// A whole file, mapped for reading. It needs `watchInputs` or
/// `copyMappedFiles`.
class MappedFile : public InputFile {
public:
  /// Throws an Error if `Path` is not a readable regular file.
  explicit MappedFile(const std::filesystem::path &Path);
  ~MappedFile();

  std::string_view bytes() const { return {Data, size()}; }

  /// Takes a part of `bytes` out of the process's resident memory. It stays
  /// readable.
  void evict(std::string_view Part) const;

private:
  char *Data = nullptr;
};

} // namespace gnnc

#endif
