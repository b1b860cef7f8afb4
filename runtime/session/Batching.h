// Picks the runner for a command, from the model and the settings.

#ifndef GNNC_RUNTIME_SESSION_BATCHING_H
#define GNNC_RUNTIME_SESSION_BATCHING_H

#include "runtime/links/LinkBatches.h"
#include "runtime/sample/Fanouts.h"
#include "runtime/session/Session.h"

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

/// All throw an Error if the model cannot be batched as asked.
Runner &addTrainer(Session &Model, const Batching &Wanted);
/// Takes every row of every split as one batch, if the model allows.
Runner &addWholeTrainer(Session &Model);
Runner &addEvaluator(Session &Model, const Batching &Wanted, Coverage Rows);
/// `Only` lists the seeds whose outputs are wanted, or is null.
Runner &addPredictor(Session &Model, const Batching &Wanted,
                     const RowList *Only);

/// For a link model: runs a program on the whole graph, batch by batch.
Runner &addLinkRunner(Session &Model, const plan::Program &Program,
                      std::unique_ptr<LinkBatches> Batches);
/// The same on a sample for each batch, outside training.
Runner &addLinkSampler(Session &Model, const plan::Program &Program,
                       const Batching &Wanted,
                       std::unique_ptr<LinkBatches> Batches);
/// Scores `Edges`, which must outlive the runner. Under a time bound it gives
/// only the outputs on the pairs.
Runner &addLinkPredictor(Session &Model, const Batching &Wanted,
                         const data::Table &Edges);
/// For work that takes every neighbour unless there is a time bound.
void noteIfExact(const Batching &Wanted, const std::string &What);
/// Every row of `Edges`, in batches of a convenient size.
RowBatches allRowsOf(const data::Table &Edges);

} // namespace gnnc

#endif
