#ifndef GNNC_RUNTIME_TRAIN_GRADIENTFLOW_H
#define GNNC_RUNTIME_TRAIN_GRADIENTFLOW_H

#include "runtime/session/Session.h"

#include <deque>

namespace gnnc {

/// Completes the flat gradient after each batch. Ranks add theirs in buckets,
/// each as soon as the backward pass has filled it. A per-node parameter of a
/// sampled program gets, and exchanges, only the rows that some rank touched.
class GradientFlow {
public:
  struct SparseParameter {
    const ParameterSlot *Slot;
    /// The program's buffer for its gradient.
    int Buffer;
    /// The distinct rows that the latest batch touched on all ranks.
    RowList Touched;
    /// For each of them, the rows of this rank's sample that are that node.
    RowList Starts, Order;
    DeviceBuffer Lists, Sums;
  };

  /// Adds interludes to `Trainer`. If `Clears`, untouched rows become 0;
  /// otherwise they hold old gradients.
  GradientFlow(Session &Model, Runner &Trainer, bool Clears);
  GradientFlow(const GradientFlow &) = delete;
  GradientFlow &operator=(const GradientFlow &) = delete;

  /// The device memory that `load` takes.
  size_t bytes() const;
  void load();

  const std::deque<SparseParameter> &sparse() const { return Sparse; }
  /// The most rows that a batch can touch.
  int64_t mostTouched(const SparseParameter &Of) const;

private:
  void addBuckets(const std::vector<int> &Buffers);
  void addBucket(std::span<const int> Buffers);
  void findTouched(SparseParameter &Of);
  void complete(SparseParameter &Of);
  std::pair<size_t, size_t> bytesOf(const SparseParameter &Of) const;

  Session &Model;
  Runner &Trainer;
  bool Clears;
  int Buckets = 0;
  std::deque<SparseParameter> Sparse;
};

} // namespace gnnc

#endif
