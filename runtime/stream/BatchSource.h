// Where a StreamRunner's batches come from.

#ifndef GNNC_RUNTIME_STREAM_BATCHSOURCE_H
#define GNNC_RUNTIME_STREAM_BATCHSOURCE_H

#include "runtime/graph/Structure.h"

namespace gnnc {

/// Makes one batch after another in the same memory. Builders of one source can
/// work on different threads.
class BatchBuilder {
public:
  virtual ~BatchBuilder() = default;
  virtual Structure &build(int64_t Batch) = 0;
};

/// The most rows that each set can have in a batch.
struct RowBounds {
  std::vector<int64_t> Rows;
  /// Whether batches come near enough to them to be sized by them.
  bool Tight = true;
};

class BatchSource {
public:
  virtual ~BatchSource() = default;

  /// Gives the number of batches. No builder may be at work.
  virtual int64_t arrange(uint64_t Epoch) = 0;
  virtual std::unique_ptr<BatchBuilder> newBuilder() = 0;

  /// Whether a set's rows differ from batch to batch.
  virtual bool varies(int Set) const = 0;
  /// See Runner::divides.
  virtual bool divides(int Set) const { return varies(Set); }
  /// Whether anything varies but the scored links.
  virtual bool changesGraph() const = 0;
  /// Whether one epoch's batches differ from another's.
  virtual bool shuffles() const = 0;

  /// For `Sets`, which vary. `Whole` is the whole dataset.
  virtual RowBounds bounds(Structure &Whole,
                           std::span<const int> Sets) const = 0;
  /// The most rows that a map can send to one, if that is known.
  virtual int64_t longestGroup(int Map) const { return INT64_MAX; }
};

} // namespace gnnc

#endif
