// Collectives between GPUs.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_NCCL_H
#define GNNC_RUNTIME_DEVICE_CUDA_NCCL_H

#include "runtime/device/Device.h"
#include "runtime/device/cuda/Context.h"

namespace gnnc::cuda {

/// Opens libnccl.so.2 and joins the job's other ranks. NCCL has no timeout of
/// its own, so a thread ends the job if a collective fails or is overdue.
std::unique_ptr<Ranks> joinWithNccl(const Context &Gpu, Device &Target,
                                    Job &Started);

} // namespace gnnc::cuda

#endif
