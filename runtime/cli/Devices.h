// Picks the device, and starts or joins the ranks.

#ifndef GNNC_RUNTIME_CLI_DEVICES_H
#define GNNC_RUNTIME_CLI_DEVICES_H

#include "runtime/cli/CommandLine.h"
#include "runtime/device/Device.h"
#include "runtime/support/CompiledModel.h"
#include "runtime/train/placement/PlacementFile.h"

namespace gnnc {

/// Null for a lone process. It may settle `Given.Device`, and it returns only
/// in a process that has work to do.
std::unique_ptr<Job> startJob(const CompiledModel &File,
                              const PlacementFile &Places, Arguments &Given);

/// The ranks of a machine share its cores.
int threadsFor(const Arguments &Given, const Job *Started);

std::unique_ptr<Device> openDevice(const CompiledModel &File,
                                   const PlacementFile &Places,
                                   const Arguments &Given, Job *Started);

} // namespace gnnc

#endif
