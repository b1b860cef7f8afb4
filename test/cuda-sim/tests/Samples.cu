#include "test/cuda-sim/tests/Samples.h"

extern "C" __attribute__((global)) void k(gnnc::sim::Sample *Samples) {
  gnnc::sim::Sampler{Samples[__nvvm_read_ptx_sreg_ctaid_x() * 64 +
                             __nvvm_read_ptx_sreg_tid_x()]};
}
