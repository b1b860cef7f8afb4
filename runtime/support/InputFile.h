// Notices a file that is overwritten or cut short while it is being read. One
// that is replaced by a rename stays as it was for its reader.

#ifndef GNNC_RUNTIME_SUPPORT_INPUTFILE_H
#define GNNC_RUNTIME_SUPPORT_INPUTFILE_H

#include "runtime/support/OpenFile.h"

#include <sys/stat.h>

#include <filesystem>
#include <functional>
#include <string>

namespace gnnc {

/// For a program's `main`. From here on InputFiles are watched, and a crash or
/// hang that follows from a change to one becomes an error that names it.
void watchInputs();

/// Throws an Error that names an InputFile that changed while it existed. Call
/// it before keeping anything that was computed from them.
void checkInputs();

/// The message for a failure, or for such a change, which may have caused it.
std::string describeFailure(const std::exception &Problem);

/// A regular file that is open for reading.
class InputFile {
public:
  /// Throws an Error if `Path` is not a readable regular file.
  explicit InputFile(const std::filesystem::path &Path);
  ~InputFile();

  /// As it was when it was opened.
  size_t size() const { return static_cast<size_t>(Opened.st_size); }
  /// A descriptor that the caller closes. There is only one.
  int takeDescriptor();

  /// Whether the contents are as they were. If given, it is asked when the
  /// file's status has changed, but neither its size nor its time.
  std::function<bool()> IsIntact;

private:
  friend class Watcher;

  bool findStatus(struct stat &Now) const;
  bool wasWritten() const;
  bool hasChanged();

  std::string Name;
  OpenFile Descriptor;
  struct stat Opened{};
  /// When its status last changed.
  timespec Touched{};
  InputFile *Next = nullptr;
};

/// The bytes of a file, which is not mapped. Throws an Error if it cannot be
/// read, or changes meanwhile.
std::string readWholeFile(const std::filesystem::path &Path);

} // namespace gnnc

#endif
