// Picks the runner for a command, from the model and the settings.

#ifndef GNNC_RUNTIME_MODEL_BATCHING_H
#define GNNC_RUNTIME_MODEL_BATCHING_H

#include "runtime/feed/links/LinkSource.h"
#include "runtime/feed/sample/Fanouts.h"
#include "runtime/model/Session.h"

namespace gnnc {

struct Batching {
  /// Whether a step holds less than everything.
  bool any() const {
    return Size > 0 || Budget.any() || Neighbours.anyLimit() || !Time.empty();
  }

  /// Rows of the first loss's set, over all ranks, or 0 for all.
  int64_t Size = 0;
  /// For batches of whole graphs.
  BatchLimits Budget;
  /// For training, and for evaluation and prediction.
  Fanouts Neighbours, EvalNeighbours;
  /// The name of the batched table's time field, or empty.
  std::string Time;
  /// Whether evaluation and prediction go by batches of seeds even if they take
  /// all neighbours, which the whole graph does faster.
  bool InferInBatches = false;
};

/// Links in a batch outside training.
inline constexpr int64_t LinksAtOnce = 1 << 18;

/// What a runner is for.
struct Pass {
  plan::Role Role = plan::Role::Predict;
  /// Training on everything takes one batch, if the model allows.
  Coverage Rows = Coverage::Everything;
  /// The seeds whose outputs are wanted, as rows of the whole table, or null
  /// for all.
  const RowList *Only = nullptr;
  /// For a link model outside training and evaluation: the edges to score,
  /// which must outlive the runner, or else the batches themselves. Under a
  /// time bound or on parts it gives only the outputs on the pairs.
  const data::Table *Edges = nullptr;
  std::shared_ptr<LinkBatches> Links;
};

/// Throws an Error if the model cannot be batched as asked.
Runner &addRunner(Session &Model, const Batching &Wanted, const Pass &What);

/// For work that takes every neighbour unless there is a time bound.
void noteIfExact(const Batching &Wanted, const std::string &What);
/// Every row of `Edges`, in batches of a convenient size.
RowBatches allRowsOf(const data::Table &Edges);

} // namespace gnnc

#endif
