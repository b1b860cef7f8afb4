#ifndef GNNC_RUNTIME_MODEL_MODELSTATE_H
#define GNNC_RUNTIME_MODEL_MODELSTATE_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/model/weights/ParameterLayout.h"

namespace gnnc {

/// The device memory that belongs to the model and not to its data.
class ModelState {
public:
  /// `Values` follows `Layout`, which must outlive this.
  ModelState(Device &Target, const ParameterLayout &Layout,
             std::span<const float> Values, bool WithGradients,
             bool OffloadsEmbeddings, int RankCount);

  /// Zeros, placed as the weights are: for the learned parameters, or for all.
  DeviceBuffer newFlat(bool WithStatistics, std::string_view Purpose) const;

  /// For any kind of buffer that is neither computed nor an input.
  Address addressOf(const plan::Buffer &Buffer) const;

  Address weights() const { return Weights.address(); }
  size_t weightBytes() const { return Weights.size(); }
  Address gradients() const { return Gradients.address(); }
  /// A TrainingState.
  Address training() const { return Training.address(); }

  /// Waits for the device.
  TrainingState readTraining() const;
  void writeTraining(const TrainingState &State);
  /// Decides the random numbers, and the language's `epoch`.
  void setStep(uint64_t Seed, uint64_t Step, int64_t Epoch);
  /// Queues the copy of the next statistics over the present ones.
  Commit statisticsCommit() const;

private:
  Device &Target;
  const ParameterLayout &Layout;
  OffloadedBytes Offloaded;
  DeviceBuffer Weights, Gradients, NextStatistics, Training, Phase, RankShare;
};

} // namespace gnnc

#endif
