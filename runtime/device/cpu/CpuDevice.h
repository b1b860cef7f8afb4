#ifndef GNNC_RUNTIME_DEVICE_CPU_CPUDEVICE_H
#define GNNC_RUNTIME_DEVICE_CPU_CPUDEVICE_H

#include "runtime/device/Device.h"
#include "runtime/device/cpu/BorrowedTeam.h"
#include "runtime/support/CompiledModel.h"

namespace gnnc {

/// Finds a CPU kernel by name, or gives null.
using KernelLibrary = std::function<GnncKernel(const std::string &Name)>;

/// A device that does its work as it is queued. Its results do not depend on
/// `Threads`.
std::unique_ptr<Device> openCpuDevice(KernelLibrary Find, int Threads);
/// The same on the threads of the program that calls it.
std::unique_ptr<Device> openCpuDevice(KernelLibrary Find,
                                      const OpenMp &Threads);
/// Throws an Error if this processor lacks a feature that `Model` uses.
std::unique_ptr<Device> openCpuDevice(const CompiledModel &Model, int Threads);

} // namespace gnnc

#endif
