#ifndef GNNC_RUNTIME_SUPPORT_FOLDERLOCK_H
#define GNNC_RUNTIME_SUPPORT_FOLDERLOCK_H

#include <filesystem>

namespace gnnc {

/// Keeps other processes from locking a folder, if its file system has locks.
class FolderLock {
public:
  /// Throws an Error if another process holds the lock.
  explicit FolderLock(const std::filesystem::path &Folder);
  FolderLock(const FolderLock &) = delete;
  FolderLock &operator=(const FolderLock &) = delete;
  ~FolderLock();

private:
  int Descriptor;
};

} // namespace gnnc

#endif
