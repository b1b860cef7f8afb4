#ifndef GNNC_RUNTIME_DEVICE_CPU_KERNELLIBRARY_H
#define GNNC_RUNTIME_DEVICE_CPU_KERNELLIBRARY_H

#include "runtime/abi/gnnc_abi.h"

#include <functional>
#include <string>
#include <string_view>

namespace gnnc {

/// Finds a CPU kernel by name, or gives null.
using KernelLibrary = std::function<GnncKernel(const std::string &Name)>;

/// Loads a shared object from memory. It stays loaded while the result lives.
KernelLibrary loadKernelLibrary(std::string_view SharedObject);

} // namespace gnnc

#endif
