#include "runtime/train/WeightAverage.h"

namespace gnnc {

void WeightAverage::load() {
  if (Decay == 0)
    return;
  Values = Model.state().newFlat(false, "the averaged weights");
  SetAside = Model.state().newFlat(false, "the averaged weights");
  Model.device().copy(values(), Model.state().weights(), Values.size());
}

void WeightAverage::queueUpdate() const {
  if (Decay > 0)
    Model.device().commit({Model.state().training(), values(),
                           Model.state().weights(),
                           static_cast<int64_t>(Model.layout().LearnedFloats),
                           static_cast<float>(1 - Decay)});
}

void WeightAverage::standIn(const std::function<void()> &Use) const {
  if (Decay == 0)
    return Use();
  const Address Weights = Model.state().weights();
  Model.device().copy(SetAside.address(), Weights, Values.size());
  Model.device().copy(Weights, values(), Values.size());
  Use();
  Model.device().copy(Weights, SetAside.address(), Values.size());
}

} // namespace gnnc
