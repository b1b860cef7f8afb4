#include "runtime/train/Faults.h"

#include "runtime/train/Updater.h"
#include "runtime/train/nan/NonFinite.h"

#include <cmath>

namespace gnnc {
namespace {

constexpr float FirstLossScale = 0x1p16F, LossScaleStep = 4;

} // namespace

bool allFinite(const Session &Model, std::span<const float> Flat) {
  int64_t Others = 0;
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (Slot.Declared->Learned)
      Others += std::ranges::count_if(
          Slot.in(Flat), [](float Value) { return !std::isfinite(Value); });
  return Model.dataset().Peers->total(Others) == 0;
}

bool searchLossScale(Session &Model, const std::function<bool()> &Works) {
  bool Scaled = usesLossScaling(Model.plan());
  float Scale = Scaled ? FirstLossScale : 1;
  while (true) {
    Model.state().writeTraining({.LossScale = Scale});
    if (Works())
      return true;
    Scale /= LossScaleStep;
    if (!Scaled || Scale < MinLossScale)
      return false;
  }
}

std::string explainNonFinite(Runner &Trainer, int64_t Batch) {
  std::optional<NonFiniteSource> Found = findNonFinite(Trainer, Batch);
  if (!Found)
    return {};
  std::string Text = "\nThe first value that is not finite is " + Found->First;
  if (!Found->Then.empty())
    Text += ",\nfollowed by " + Found->Then;
  Text += ".";
  if (Found->IsTooBigToStore)
    Text += "\nThat activation is too big for f16, which ends at 65504, and "
            "loss scaling cannot help. Compile with --precision bf16 or f32, "
            "scale or standardize the inputs, normalise between layers, use "
            "mean instead of sum, or lower the learning rate.";
  return Text;
}

} // namespace gnnc
