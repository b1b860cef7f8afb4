// Files with no name, which stand in for memory.

#ifndef GNNC_RUNTIME_SUPPORT_SCRATCHFILE_H
#define GNNC_RUNTIME_SUPPORT_SCRATCHFILE_H

#include "runtime/support/OpenFile.h"

#include <filesystem>
#include <string>

namespace gnnc {

struct ScratchFolder {
  /// TMPDIR, or else /var/tmp, which unlike /tmp is seldom held in memory.
  static ScratchFolder usual();

  /// Why there is no room for `Bytes` more, or nothing.
  std::string shortage(size_t Bytes) const;

  /// Gives an empty file, or throws an Error.
  OpenFile createFile() const;
  /// Takes the disk space for `Bytes` in all, so that no write to a mapping can
  /// fail later, or throws an Error.
  void extendFile(const OpenFile &File, size_t Bytes) const;
  /// Maps a new file of zeros, which lasts as long as its mapping.
  void *mapFile(size_t Bytes) const;

  std::filesystem::path Path;
  /// The flag or variable that picks another.
  const char *Chooser = "TMPDIR";
};

} // namespace gnnc

#endif
