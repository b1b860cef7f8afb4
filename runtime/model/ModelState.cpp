#include "runtime/model/ModelState.h"

#include <array>

namespace gnnc {
namespace {

struct StepPhase {
  std::array<uint32_t, 2> RandomKey{};
  alignas(GNNC_LEAST_ALIGNMENT) float Epoch = 1;
};

} // namespace

ModelState::ModelState(Device &Target, const ParameterLayout &Layout,
                       std::span<const float> Values, bool WithGradients,
                       bool OffloadsEmbeddings, int RankCount)
    : Target(Target), Layout(Layout),
      Offloaded(OffloadsEmbeddings
                    ? OffloadedBytes{Layout.SharedFloats * sizeof(float),
                                     Layout.LearnedFloats * sizeof(float)}
                    : OffloadedBytes()),
      Weights(newFlat(true, "parameters")),
      Gradients(WithGradients ? newFlat(false, "gradients") : DeviceBuffer()),
      NextStatistics(DeviceBuffer::holding(
          Target, Values.subspan(Layout.LearnedFloats), "statistics")),
      Training(Target, sizeof(TrainingState), "the training state"),
      Phase(Target, sizeof(StepPhase), "the training state"),
      RankShare(DeviceBuffer::holding(
          Target, std::array{1 / static_cast<float>(RankCount)},
          "the training state")) {
  Target.upload(weights(), Values.data(), Values.size_bytes());
  writeTraining({});
  setStep(0, 0, 1);
}

DeviceBuffer ModelState::newFlat(bool WithStatistics,
                                 std::string_view Purpose) const {
  size_t Floats = WithStatistics ? Layout.TotalFloats : Layout.LearnedFloats;
  return DeviceBuffer::zeroed(Target, Floats * sizeof(float), Purpose,
                              Offloaded);
}

Address ModelState::addressOf(const plan::Buffer &Buffer) const {
  if (Buffer.Kind == plan::BufferKind::RandomKey)
    return Phase.address();
  if (Buffer.Kind == plan::BufferKind::Epoch)
    return Phase.address() + offsetof(StepPhase, Epoch);
  if (Buffer.Kind == plan::BufferKind::RankShare)
    return RankShare.address();
  if (Buffer.Kind == plan::BufferKind::LossScale)
    return training() + offsetof(TrainingState, LossScale);
  size_t Offset = Layout.find(Buffer.Name).Offset;
  if (Buffer.Kind == plan::BufferKind::NextStatistic)
    return NextStatistics.address() +
           ((Offset - Layout.LearnedFloats) * sizeof(float));
  return (Buffer.Kind == plan::BufferKind::Gradient ? gradients() : weights()) +
         (Offset * sizeof(float));
}

TrainingState ModelState::readTraining() const {
  TrainingState State;
  Target.download(&State, training(), sizeof(State));
  return State;
}

void ModelState::writeTraining(const TrainingState &State) {
  Target.upload(training(), &State, sizeof(State));
}

void ModelState::setStep(uint64_t Seed, uint64_t Step, int64_t Epoch) {
  StepPhase Now{.Epoch = static_cast<float>(Epoch)};
  gnncRandomKey(Seed, Step, Now.RandomKey.data());
  Target.upload(Phase.address(), &Now, sizeof(Now));
}

Commit ModelState::statisticsCommit() const {
  return {training(), weights() + (Layout.LearnedFloats * sizeof(float)),
          NextStatistics.address(),
          static_cast<int64_t>(Layout.TotalFloats - Layout.LearnedFloats)};
}

} // namespace gnnc
