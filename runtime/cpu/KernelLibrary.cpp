#include "runtime/cpu/KernelLibrary.h"

#include "runtime/support/Error.h"

#include <dlfcn.h>
#include <sys/mman.h>
#include <unistd.h>

#include <memory>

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

  int Descriptor = memfd_create("gnnc-kernels", MFD_CLOEXEC);
  void *Handle = nullptr;
};

} // namespace

KernelLibrary loadKernelLibrary(std::string_view SharedObject) {
  const std::string Failure = "cannot load the model's CPU kernels";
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
  Object->Handle = dlopen(Path.c_str(), RTLD_NOW | RTLD_LOCAL);
  if (!Object->Handle)
    throw Error(Failure + ": " + dlerror());
  return [Object](const std::string &Name) {
    return reinterpret_cast<GnncKernel>(dlsym(Object->Handle, Name.c_str()));
  };
}

} // namespace gnnc
