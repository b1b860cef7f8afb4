// Times a step's variants with CUDA events.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_STEPTIMER_H
#define GNNC_RUNTIME_DEVICE_CUDA_STEPTIMER_H

#include "runtime/device/Device.h"
#include "runtime/device/cuda/Context.h"

namespace gnnc::cuda {

class StepTimer {
public:
  StepTimer(const Context &Gpu, Device &Target) : Gpu(Gpu), Target(Target) {}

  /// The time of one run of each of `Count` variants, at its best. `Queue`
  /// queues one run, and is called in a recording.
  std::vector<double> microseconds(int Count,
                                   const std::function<void(int)> &Queue);

private:
  std::vector<double> bestOf(int Rounds, int Repeats, int Count,
                             const std::function<void(int)> &Queue);
  double timeReplay(Recording &Work);

  const Context &Gpu;
  Device &Target;
  Owned<CUevent> Start = Gpu.newEvent(CU_EVENT_DEFAULT);
  Owned<CUevent> End = Gpu.newEvent(CU_EVENT_DEFAULT);
};

} // namespace gnnc::cuda

#endif
