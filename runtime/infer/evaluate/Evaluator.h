#ifndef GNNC_RUNTIME_INFER_EVALUATE_EVALUATOR_H
#define GNNC_RUNTIME_INFER_EVALUATE_EVALUATOR_H

#include "runtime/infer/evaluate/LinkMetrics.h"
#include "runtime/model/Batching.h"

namespace gnnc {

/// The losses and all metrics of a model, the same on every rank.
class Evaluator {
public:
  /// Adds its runners to `Model`, and allocates nothing.
  Evaluator(Session &Model, const Batching &Wanted, Coverage Rows);

  /// The device memory that `load` takes, after the session's.
  size_t bytes();
  void load();
  /// Adds a score for each split that has rows, such as "val_accuracy".
  void run(Scores &Out);

private:
  Session &Model;
  std::vector<data::Split> Splits;
  /// Null if the model has only ranking metrics.
  Runner *Main = nullptr;
  std::map<int64_t, LinkMetrics> ByCandidates;
};

} // namespace gnnc

#endif
