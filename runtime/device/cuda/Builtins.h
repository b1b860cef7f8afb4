// Clang's builtins for a GPU, which stand in for NVIDIA's headers.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_BUILTINS_H
#define GNNC_RUNTIME_DEVICE_CUDA_BUILTINS_H

#include "runtime/device/cuda/Kernels.h"

#define GNNC_DEVICE __attribute__((device, always_inline)) static inline
#define GNNC_SHARED __attribute__((shared))
#define GNNC_KERNEL(Threads)                                                   \
  extern "C" __attribute__((global, launch_bounds(Threads))) void

namespace gnnc::cuda {

constexpr uint32_t AllLanes = ~0U;

GNNC_DEVICE int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
GNNC_DEVICE int lane() { return thread() % WarpSize; }
GNNC_DEVICE int warp() { return thread() / WarpSize; }
GNNC_DEVICE int warps() { return __nvvm_read_ptx_sreg_ntid_x() / WarpSize; }
GNNC_DEVICE int64_t block() { return __nvvm_read_ptx_sreg_ctaid_x(); }

} // namespace gnnc::cuda

#endif
