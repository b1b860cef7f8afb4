#ifndef GNNC_RUNTIME_TRAIN_GRADIENT_H
#define GNNC_RUNTIME_TRAIN_GRADIENT_H

#include "runtime/model/Session.h"

namespace gnnc {

struct Gradient {
  /// NaN if no row has weight.
  float Loss = 0;
  /// The learned part of the parameters' layout, free of loss scaling.
  std::vector<float> Flat;
};

/// The training loss and its gradient over one pass of the Train program, in
/// which batches count by their weight. Changes no parameter or statistic, and
/// warns if a result is not finite.
Gradient computeGradient(Session &Model, Runner &Trainer);

} // namespace gnnc

#endif
