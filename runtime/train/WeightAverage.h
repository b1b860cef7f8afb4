#ifndef GNNC_RUNTIME_TRAIN_WEIGHTAVERAGE_H
#define GNNC_RUNTIME_TRAIN_WEIGHTAVERAGE_H

#include "runtime/model/Session.h"

namespace gnnc {

/// The exponential moving average of the learned parameters. With a decay of 0
/// it holds nothing, and the weights stand for it.
class WeightAverage {
public:
  /// Allocates nothing.
  WeightAverage(Session &Model, double Decay) : Model(Model), Decay(Decay) {}

  /// As StateCopies::Learned counts them.
  int copies() const { return Decay > 0 ? 2 : 0; }
  /// Starts at the model's weights.
  void load();
  /// 0 if there is none.
  Address values() const { return Values.address(); }

  /// Follows an update, and does nothing if that was skipped.
  void queueUpdate() const;
  /// Calls `Use` with the average in the place of the model's weights, where
  /// every program and recording reads them.
  void standIn(const std::function<void()> &Use) const;

private:
  Session &Model;
  double Decay;
  DeviceBuffer Values, SetAside;
};

} // namespace gnnc

#endif
