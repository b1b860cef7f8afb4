#ifndef GNNC_RUNTIME_INFER_PREDICT_OUTPUTS_H
#define GNNC_RUNTIME_INFER_PREDICT_OUTPUTS_H

#include "runtime/feed/Runner.h"

namespace gnnc {

/// One output, with its rows in input order.
struct OutputValues {
  const plan::Result *Result = nullptr;
  /// The whole set that it is on, or None.
  SetId Set = plan::None;
  /// With the rows first, unless it is shared.
  std::vector<int64_t> Shape;
  /// The floats in a row.
  int64_t Width = 1;
  Array<float> Values;
};

/// Runs a pass, and gathers the outputs for the rows of `Whole`. Rows that the
/// pass does not cover are 0.
std::vector<OutputValues> collectOutputs(Runner &Predictor, Structure &Whole);

} // namespace gnnc

#endif
