#ifndef GNNC_RUNTIME_TRAIN_SCHEDULE_H
#define GNNC_RUNTIME_TRAIN_SCHEDULE_H

#include <cstdint>

namespace gnnc {

/// The factor on every learning rate, epoch by epoch.
struct Schedule {
  enum class Form : uint8_t { Constant, Cosine, Step, Plateau };

  /// `Epoch` counts from 0. A cosine rises to 1 over its warm-up, and then
  /// falls towards 0 at `Epochs`.
  double factorAt(int64_t Epoch, int64_t Epochs) const;

  /// Tells a plateau whether the monitored value is the best so far, `Elapsed`
  /// epochs after the last time. It cuts the rate after more than `Span` epochs
  /// without a best.
  void observe(bool Improved, int64_t Elapsed);

  Form Kind = Form::Constant;
  /// The warm-up, the length of a step, or the patience, in epochs.
  int64_t Span = 0;
  double Factor = 1;
  /// A plateau's state.
  int64_t Stalled = 0, Cuts = 0;
};

} // namespace gnnc

#endif
