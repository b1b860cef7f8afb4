// What `train` and `eval` print.

#ifndef GNNC_RUNTIME_CLI_RESULTS_H
#define GNNC_RUNTIME_CLI_RESULTS_H

#include "runtime/abi/Plan.h"
#include "runtime/infer/metrics/Scores.h"

#include <span>

namespace gnnc {

/// The metrics, then the splits' losses, and then the rest.
Scores metricsFirst(const plan::Plan &Plan, const Scores &Line);

/// The mean and the sample standard deviation of the runs' metrics, losses and
/// best epochs. A value that any run lacks is NaN.
struct RunSummary {
  /// `Runs` has at least two.
  explicit RunSummary(std::span<const Scores> Runs);

  /// For people, with a line for each value.
  std::string toTable() const;

  Scores Mean, Deviation;
};

} // namespace gnnc

#endif
