// Picks each step's variant: as the environment says, from the cache, or by
// timing. docs/cuda.md describes the variables.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_CUDATUNER_H
#define GNNC_RUNTIME_DEVICE_CUDA_CUDATUNER_H

#include "runtime/device/cuda/ChoiceCache.h"
#include "runtime/device/cuda/KernelTimes.h"
#include "runtime/device/cuda/StepTimer.h"

namespace gnnc::cuda {

class CudaTuner final : public Tuner {
public:
  /// `Ptx` holds the kernels. Throws an Error if a variable is malformed.
  CudaTuner(const Context &Gpu, Device &Target, std::string_view Ptx);

  std::optional<int> find(const StepUse &Use) override;
  int time(const StepUse &Use,
           const std::function<void(int Variant)> &Queue) override;
  void save() override;

  /// Of several ranks, only the first writes GNNC_KERNEL_TIMES.
  bool WritesTimes = true;

private:
  StepTimer Timer;
  const std::optional<uint64_t> Forced;
  std::optional<KernelTimes> Times;
  ChoiceCache Choices;
};

} // namespace gnnc::cuda

#endif
