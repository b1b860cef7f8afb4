#include "runtime/support/EmbeddedLibrary.h"

#include "runtime/support/Error.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

namespace gnnc {
namespace {

/// The loader knows a library by its path, so the descriptor stays open as
/// long as the library does.
struct LoadedObject {
  LoadedObject() = default;
  LoadedObject(const LoadedObject &) = delete;
  LoadedObject &operator=(const LoadedObject &) = delete;
  ~LoadedObject() {
    if (Handle)
      dlclose(Handle);
    if (Descriptor >= 0)
      close(Descriptor);
  }

  int Descriptor = memfd_create("gnnc-library", MFD_CLOEXEC);
  void *Handle = nullptr;
};

} // namespace

std::shared_ptr<void> loadEmbeddedLibrary(std::string_view SharedObject,
                                          const std::string &Failure,
                                          int Flags) {
  auto Object = std::make_shared<LoadedObject>();
  if (Object->Descriptor < 0)
    throwSystemError(Failure);
  while (!SharedObject.empty()) {
    ssize_t Written =
        write(Object->Descriptor, SharedObject.data(), SharedObject.size());
    if (Written < 0)
      throwSystemError(Failure);
    SharedObject.remove_prefix(Written);
  }
  std::string Path = "/proc/self/fd/" + std::to_string(Object->Descriptor);
  Object->Handle = dlopen(Path.c_str(), Flags);
  if (!Object->Handle)
    throw Error(Failure + ": " + dlerror());
  return {Object, Object->Handle};
}

} // namespace gnnc
