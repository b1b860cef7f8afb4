#include "runtime/support/EmbeddedLibrary.h"

#include "runtime/support/Error.h"
#include "runtime/support/OpenFile.h"

#include <dlfcn.h>
#include <sys/mman.h>

namespace gnnc {

std::shared_ptr<void> loadEmbeddedLibrary(std::string_view SharedObject,
                                          const std::string &Failure,
                                          int Flags) {
  // The loader knows a library by its path, so the file stays open as long as
  // the library does.
  auto File =
      std::make_shared<OpenFile>(memfd_create("gnnc-library", MFD_CLOEXEC));
  if (!*File || !File->write(SharedObject))
    throwSystemError(Failure);
  void *Handle = dlopen(File->path().c_str(), Flags);
  if (!Handle)
    throw Error(Failure + ": " + dlerror());
  return {Handle, [File](void *Loaded) { dlclose(Loaded); }};
}

} // namespace gnnc
