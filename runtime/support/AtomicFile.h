#ifndef GNNC_RUNTIME_SUPPORT_ATOMICFILE_H
#define GNNC_RUNTIME_SUPPORT_ATOMICFILE_H

#include "runtime/support/Array.h"
#include "runtime/support/OpenFile.h"

#include <cstdint>
#include <filesystem>
#include <span>
#include <string>
#include <string_view>

namespace gnnc {

/// A buffered file that takes its name, whole, on `commit`. Until then, and if
/// that is never called, whatever had the name is untouched. A device or a pipe
/// is written directly. Every failure throws an Error, and so does a change to
/// an InputFile, since the bytes may come from both of its versions.
class AtomicFile {
public:
  static constexpr unsigned ReadWrite = 0666;

  /// `Mode` is subject to the umask.
  explicit AtomicFile(std::filesystem::path Path, unsigned Mode = ReadWrite);
  ~AtomicFile();

  void write(std::string_view Bytes);
  template <typename T> void write(std::span<T> Values) {
    write(bytesOf(Values));
  }

  /// The bytes written so far.
  uint64_t size() const { return Size; }

  void commit();

private:
  void writeThrough(std::string_view Bytes);
  [[noreturn]] void fail() const;

  std::filesystem::path Path;
  /// The name that it has before `commit`, if it has one.
  std::string Temporary;
  std::string Pending;
  uint64_t Size = 0;
  OpenFile File;
  bool Direct = false;
};

void writeFileAtomically(const std::filesystem::path &Path,
                         std::string_view Bytes);

/// Makes the changes to a folder's names outlast a loss of power.
void syncFolder(const std::filesystem::path &Path);

/// Keeps other processes from locking a folder while the result is open, if its
/// file system has locks. Throws an Error if another holds the lock.
[[nodiscard]] OpenFile lockFolder(const std::filesystem::path &Path);

/// Creates a folder and its parents, or throws an Error.
void createFolder(const std::filesystem::path &Path);

} // namespace gnnc

#endif
