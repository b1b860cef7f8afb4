#ifndef GNNC_RUNTIME_SUPPORT_ATOMICFILE_H
#define GNNC_RUNTIME_SUPPORT_ATOMICFILE_H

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
  AtomicFile(const AtomicFile &) = delete;
  AtomicFile &operator=(const AtomicFile &) = delete;
  ~AtomicFile();

  void write(std::string_view Bytes);
  template <typename T> void write(std::span<T> Values) {
    write({reinterpret_cast<const char *>(Values.data()), Values.size_bytes()});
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
  int Descriptor = -1;
  bool Direct = false;
};

void writeFileAtomically(const std::filesystem::path &Path,
                         std::string_view Bytes);

/// Makes the changes to a folder's names outlast a loss of power.
void syncFolder(const std::filesystem::path &Path);

/// Creates a folder and its parents, or throws an Error.
void createFolder(const std::filesystem::path &Path);

} // namespace gnnc

#endif
