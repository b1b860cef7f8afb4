// The file that GNNC_KERNEL_TIMES names. docs/cuda.md gives its format.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_KERNELTIMES_H
#define GNNC_RUNTIME_DEVICE_CUDA_KERNELTIMES_H

#include "runtime/device/Tuner.h"

#include <filesystem>
#include <map>

namespace gnnc::cuda {

class KernelTimes {
public:
  KernelTimes(std::filesystem::path File, std::string Card, int Driver)
      : File(std::move(File)), Card(std::move(Card)), Driver(Driver) {}

  bool has(const StepUse &Use) const;
  /// Takes a time for each variant. A step keeps those of its first use.
  void add(const StepUse &Use, std::vector<double> Microseconds, int Chosen);
  /// Replaces the file if a step has been added. Throws an Error if it cannot.
  void save();

private:
  struct TimedStep {
    std::vector<double> Microseconds;
    int Chosen = 0;
  };

  std::filesystem::path File;
  std::string Card;
  int Driver;
  /// In the order of their first use.
  std::vector<const plan::Program *> Programs;
  std::map<const plan::Step *, TimedStep> Steps;
  size_t SavedSteps = 0;
};

} // namespace gnnc::cuda

#endif
