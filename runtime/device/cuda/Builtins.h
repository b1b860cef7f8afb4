// Clang's builtins for a GPU, which stand in for NVIDIA's headers.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_BUILTINS_H
#define GNNC_RUNTIME_DEVICE_CUDA_BUILTINS_H

#include "runtime/device/cuda/Kernels.h"

#define GNNC_DEVICE __attribute__((device, always_inline)) static inline
#define GNNC_SHARED __attribute__((shared))
// Takes the most threads of a block, and perhaps the least blocks on an SM.
#define GNNC_KERNEL(...)                                                       \
  extern "C" __attribute__((global, launch_bounds(__VA_ARGS__))) void

namespace gnnc::cuda {

constexpr uint32_t AllLanes = ~0U;

GNNC_DEVICE int thread() { return __nvvm_read_ptx_sreg_tid_x(); }
GNNC_DEVICE int lane() { return thread() % WarpSize; }
GNNC_DEVICE int warp() { return thread() / WarpSize; }
GNNC_DEVICE int warps() { return __nvvm_read_ptx_sreg_ntid_x() / WarpSize; }
GNNC_DEVICE int64_t block() { return __nvvm_read_ptx_sreg_ctaid_x(); }

/// Whether this block is the last of `Blocks` to get here, and so sees all that
/// they have written. `Count` is 0 before the first and after the last. The
/// whole block must call this.
GNNC_DEVICE bool arrivesLast(int32_t *Count, int Blocks) {
  GNNC_SHARED int32_t IsLast;
  __syncthreads();
  if (thread() == 0) {
    __nvvm_membar_gl();
    IsLast = __nvvm_atom_add_gen_i(Count, 1) == Blocks - 1;
    if (IsLast)
      *Count = 0;
    __nvvm_membar_gl();
  }
  __syncthreads();
  return IsLast;
}

} // namespace gnnc::cuda

#endif
