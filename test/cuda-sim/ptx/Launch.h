// Runs a kernel's grid, a block and a warp at a time.

#ifndef GNNC_TEST_CUDA_SIM_PTX_LAUNCH_H
#define GNNC_TEST_CUDA_SIM_PTX_LAUNCH_H

#include "test/cuda-sim/ptx/Warp.h"

namespace gnnc::sim {

void runKernel(Machine &Card, const Kernel &Code, Dimensions GridSize,
               Dimensions BlockSize, const std::vector<std::byte> &Parameters);

} // namespace gnnc::sim

#endif
