#ifndef GNNC_RUNTIME_SUPPORT_MAPPEDFILE_H
#define GNNC_RUNTIME_SUPPORT_MAPPEDFILE_H

#include <filesystem>
#include <string_view>

namespace gnnc {

/// A whole file, mapped for reading.
class MappedFile {
public:
  /// Throws an Error if `Path` is not a readable regular file.
  explicit MappedFile(const std::filesystem::path &Path);
  MappedFile(const MappedFile &) = delete;
  MappedFile &operator=(const MappedFile &) = delete;
  ~MappedFile();

  std::string_view bytes() const { return {Data, Size}; }

  /// Takes a part of `bytes` out of the process's resident memory. It stays
  /// readable.
  void evict(std::string_view Part) const;

private:
  char *Data = nullptr;
  size_t Size = 0;
};

} // namespace gnnc

#endif
