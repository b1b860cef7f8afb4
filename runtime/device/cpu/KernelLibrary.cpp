#include "runtime/device/cpu/KernelLibrary.h"

#include "runtime/support/EmbeddedLibrary.h"

#include <dlfcn.h>

namespace gnnc {

KernelLibrary loadKernelLibrary(std::string_view SharedObject) {
  std::shared_ptr<void> Handle =
      loadEmbeddedLibrary(SharedObject, "cannot load the model's CPU kernels",
                          RTLD_NOW | RTLD_LOCAL);
  return [Handle](const std::string &Name) {
    return reinterpret_cast<GnncKernel>(dlsym(Handle.get(), Name.c_str()));
  };
}

} // namespace gnnc
