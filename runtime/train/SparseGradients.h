#ifndef GNNC_RUNTIME_TRAIN_SPARSEGRADIENTS_H
#define GNNC_RUNTIME_TRAIN_SPARSEGRADIENTS_H

#include "runtime/model/Session.h"

#include <deque>

namespace gnnc {

/// Completes the gradients of a sampled program's per-node parameters after
/// each batch. Each gets, and exchanges, only the rows that some rank touched.
/// On parts those go to their owners, who add them in the order of the ranks.
class SparseGradients {
public:
  struct Parameter {
    const ParameterSlot *Slot;
    /// The program's buffer for its gradient.
    BufferId Buffer;
    std::unique_ptr<Indexer> Ops;
    /// The distinct rows that the latest batch touched on all ranks, of those
    /// that this one has.
    RowColumn Touched;
    /// With several ranks: the rows of all their samples, and the packed sums.
    /// On parts: the rows that have come, and their gradients.
    DeviceBuffer Gathered, Sums;
  };

  /// Adds completions to `Trainer`. If `Clears`, untouched rows become 0;
  /// otherwise they hold old gradients.
  SparseGradients(Session &Model, Runner &Trainer, bool Clears);
  SparseGradients(const SparseGradients &) = delete;
  SparseGradients &operator=(const SparseGradients &) = delete;

  /// The device memory that it will take.
  size_t bytes() const;

  const std::deque<Parameter> &all() const { return Sparse; }
  /// The most rows that a batch can touch.
  int64_t mostTouched(const Parameter &Of) const;

private:
  RowColumn uploadRows(Parameter &Of, RowSpan Rows);
  RowColumn gatherRows(Parameter &Of, RowColumn Own);
  RowColumn sendToOwners(Parameter &Of);
  void complete(Parameter &Of);

  Session &Model;
  Runner &Trainer;
  bool Clears;
  std::deque<Parameter> Sparse;
};

} // namespace gnnc

#endif
