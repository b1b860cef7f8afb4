// What this process may use of the machine that it runs on.

#ifndef GNNC_RUNTIME_DEVICE_CPU_MACHINE_H
#define GNNC_RUNTIME_DEVICE_CPU_MACHINE_H

#include <cstddef>
#include <string>
#include <vector>

namespace gnnc {

inline constexpr int MaxThreads = 4096;

/// The processors in the affinity mask, or the cgroup's quota if that is less.
int defaultThreadCount();

/// The memory that the system, the cgroup and the address-space limit leave.
size_t availableMemory();

/// Those of `Features`, in LLVM's spelling, that this processor or its
/// operating system lacks, or that are unknown.
std::vector<std::string>
missingCpuFeatures(const std::vector<std::string> &Features);

} // namespace gnnc

#endif
