// Independent thread scheduling within a warp.

#ifndef GNNC_TEST_CUDA_SIM_PTX_SCHEDULER_H
#define GNNC_TEST_CUDA_SIM_PTX_SCHEDULER_H

#include "test/cuda-sim/ptx/Warp.h"

namespace gnnc::sim {

/// Runs a warp until it ends or waits at a block's barrier. Each lane has its
/// own program counter. The lanes with the lowest one run together, so that
/// diverged lanes meet again. A Fault names the kernel, line, block and warp.
void runWarp(Warp &W);

} // namespace gnnc::sim

#endif
