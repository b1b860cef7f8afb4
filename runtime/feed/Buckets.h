#ifndef GNNC_RUNTIME_FEED_BUCKETS_H
#define GNNC_RUNTIME_FEED_BUCKETS_H

#include "runtime/feed/BatchBuilder.h"

#include <deque>

namespace gnnc {

/// The sizes that batches are given room for, and those that they run at.
///
/// Buffers are sized by the source's bounds where those are tight. Otherwise
/// the first epoch is measured, and they grow if a later batch needs it. A
/// recording freezes its sizes, so a GPU rounds each batch up to a bucket, and
/// kernels read the true counts from memory. A batch's bucket follows from it
/// and the first epoch alone, so a resumed run rounds as an unbroken one does.
class Buckets {
public:
  /// `Wanted` must outlive this.
  Buckets(const BatchInputs &Wanted, FixedInputs &Whole, Device &Target);

  /// Whether the host knows enough of a batch to size it, without building it.
  bool areKnownAhead() const { return KnownAhead; }
  /// Whether a step at the size of `Bounds` takes little longer than it needs.
  bool areBoundsCheap() const;
  /// Runs every batch at that size.
  void useBounds();

  /// Makes `Capacity` hold these rows, and says whether it had to grow.
  bool grow(const PerSet<int64_t> &Rows);
  /// The number of the bucket, and its sizes, which stay in place. Unless
  /// `IsExact`, the lists of `Batch` are bounds.
  std::pair<int, const Sizes &> find(const Sizes &Batch, bool IsExact);
  /// For new addresses of the counts.
  void forget() { All.clear(); }

  /// Of every batch, and what there is room for.
  Sizes Bounds, Capacity;
  /// The heap that building the first batch took.
  size_t BuilderBytes = 0;

private:
  void measureFirstEpoch();
  void boundLists(Sizes &Within) const;
  int64_t capacityFor(SetId Set, int64_t Needed) const;
  void fitGrids(const Sizes &Batch, bool IsExact);

  const BatchInputs &Wanted;
  bool KnownAhead = false, UsesBounds = false;
  /// The first batch, and the bucket that is being looked for.
  Sizes Usual, Sought;
  PerSet<int64_t> FirstCapacity;
  std::deque<Sizes> All;
};

} // namespace gnnc

#endif
