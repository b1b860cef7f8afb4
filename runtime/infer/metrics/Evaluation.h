#ifndef GNNC_RUNTIME_INFER_METRICS_EVALUATION_H
#define GNNC_RUNTIME_INFER_METRICS_EVALUATION_H

#include "runtime/feed/Runner.h"
#include "runtime/infer/metrics/Scores.h"

namespace gnnc {

/// Null if the program has none. An empty name matches any.
const plan::Result *findResult(const plan::Program &Program,
                               plan::ResultKind Kind, std::string_view Name);

/// Such as "val_".
std::string prefixOf(data::Split Rows);

/// Runs a pass of the plan's Evaluate program. Adds the loss and each metric of
/// those of `Splits` that have rows, under names such as "val_accuracy". Each
/// is taken over the rows of all ranks.
void evaluate(Runner &Evaluator, std::span<const data::Split> Splits,
              Scores &Out);

} // namespace gnnc

#endif
