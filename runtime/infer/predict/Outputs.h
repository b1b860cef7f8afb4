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
  /// On parts, unless every rank has all rows: the global number of each row of
  /// `Values`, which are only those that this rank computed, in any order.
  std::optional<RowList> Numbers;
  /// On a built set, whose rows are in order of destination: their ends.
  RowList Sources, Destinations;
};

/// Runs a pass, and gathers the outputs for the rows of `Whole`. Rows that the
/// pass does not cover are 0.
std::vector<OutputValues> collectOutputs(Runner &Predictor, Structure &Whole);

/// Gives rank 0 an output of `Count` rows, from one with `Numbers`. `PlaceOf`
/// gives a number's place among them, or -1. All ranks call it at once.
void gatherOutput(OutputValues &Output, Channel &Peers, int64_t Count,
                  const std::function<int32_t(int32_t)> &PlaceOf);

} // namespace gnnc

#endif
