// Finds where the infinity or NaN in a loss or a gradient began.

#ifndef GNNC_RUNTIME_TRAIN_NAN_NONFINITE_H
#define GNNC_RUNTIME_TRAIN_NAN_NONFINITE_H

#include "runtime/feed/Runner.h"

namespace gnnc {

struct NonFiniteSource {
  /// Such as "an infinity from `log` of 0 at model.gnn:7".
  std::string First;
  /// Where an infinity went on to become a NaN, in the same form, or nothing.
  std::string Then;
  /// The first is finite in f32, and overflowed in 16 bits.
  bool IsTooBigToStore = false;
};

/// Runs a training batch again and again, and follows one bad number back from
/// kernel to kernel and through each one's formula. Infinities that did no
/// harm, such as masked scores, are thus never blamed. Gives nothing if the
/// loss and the gradients are finite. All ranks call it, and get the same
/// answer.
std::optional<NonFiniteSource> findNonFinite(Runner &Program, int64_t Batch);

} // namespace gnnc

#endif
