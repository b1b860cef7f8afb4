#ifndef GNNC_RUNTIME_PREDICT_OUTPUTS_H
#define GNNC_RUNTIME_PREDICT_OUTPUTS_H

#include "runtime/exec/Runner.h"

namespace gnnc {

/// One output, with its rows in input order.
struct OutputValues {
  const plan::Result *Result = nullptr;
  /// With the rows first, unless it is shared.
  std::vector<int64_t> Shape;
  /// The floats in a row.
  int64_t Width = 1;
  Array<float> Values;
};

/// Runs a pass of a program that covers every row, and gathers its outputs.
std::vector<OutputValues> collectOutputs(Runner &Predictor,
                                         const data::Dataset &Data);

} // namespace gnnc

#endif
