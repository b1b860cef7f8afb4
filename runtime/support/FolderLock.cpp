#include "runtime/support/FolderLock.h"

#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"

#include <fcntl.h>
#include <sys/file.h>
#include <unistd.h>

#include <thread>

namespace gnnc {

FolderLock::FolderLock(const std::filesystem::path &Folder)
    : Descriptor(open(Folder.c_str(), O_RDONLY | O_DIRECTORY | O_CLOEXEC)) {
  if (Descriptor < 0)
    throwSystemError("cannot open " + Folder.string());
  // The ranks of a killed job take a moment to end.
  constexpr double Patience = 2;
  for (Stopwatch Waited;
       flock(Descriptor, LOCK_EX | LOCK_NB) != 0 && errno == EWOULDBLOCK;) {
    if (Waited.seconds() > Patience) {
      close(Descriptor);
      throw Error(Folder.string() + " is in use by another process");
    }
    std::this_thread::sleep_for(std::chrono::milliseconds(20));
  }
}

FolderLock::~FolderLock() { close(Descriptor); }

} // namespace gnnc
