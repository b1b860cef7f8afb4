#ifndef GNNC_RUNTIME_DEVICE_CPU_CPUDEVICE_H
#define GNNC_RUNTIME_DEVICE_CPU_CPUDEVICE_H

#include "runtime/device/Device.h"
#include "runtime/device/cpu/KernelLibrary.h"

namespace gnnc {

/// Throws an Error if this processor lacks a feature that `Plan` uses.
void checkCpuFeatures(const plan::Plan &Plan);

/// A device that does its work as it is queued. Its results do not depend on
/// `Threads`.
std::unique_ptr<Device> openCpuDevice(KernelLibrary Kernels, int Threads);

} // namespace gnnc

#endif
