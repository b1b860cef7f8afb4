// Collectives between GPUs.

#ifndef GNNC_RUNTIME_CUDA_NCCL_H
#define GNNC_RUNTIME_CUDA_NCCL_H

#include "runtime/cuda/Context.h"
#include "runtime/device/Device.h"

namespace gnnc::cuda {

/// Opens libnccl.so.2 and joins the job's other ranks. NCCL has no timeout of
/// its own, so a thread ends the job if a collective fails or is overdue.
std::unique_ptr<Ranks> joinWithNccl(const Context &Gpu, Device &Target,
                                    Job &Started);

} // namespace gnnc::cuda

#endif
