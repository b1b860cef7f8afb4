#ifndef GNNC_RUNTIME_FEED_HOSTQUEUE_H
#define GNNC_RUNTIME_FEED_HOSTQUEUE_H

#include "runtime/feed/BatchBuilder.h"
#include "runtime/feed/StagedFeatures.h"
#include "runtime/support/Worker.h"

#include <deque>

namespace gnnc {

/// The batches that the host builds ahead of the step, from the end of one
/// epoch on into the next.
class HostQueue {
public:
  struct Batch {
    explicit Batch(const BatchInputs &Wanted) : Builder(Wanted, Ops) {}

    uint64_t Epoch = 0;
    /// The batches of that epoch.
    int64_t InEpoch = 0;
    BatchRequest Request;
    HostIndexer Ops;
    BatchBuilder Builder;
    StagedFeatures::Batch Features;
    bool IsBuilt = false;
    double Started = 0, Sampled = 0, Gathered = 0;
    /// Last, so that it ends first.
    std::optional<Worker> Thread;
  };

  /// With no `Threads` it holds one batch, which `overlap` builds. `Staged` may
  /// be null. Both must outlive this.
  HostQueue(const BatchInputs &Wanted, const StagedFeatures *Staged,
            int Threads);

  /// Gives the number of batches. Unless the source shuffles, no thread is at
  /// work afterwards.
  int64_t startPass(uint64_t Epoch);
  /// Waits for a batch, which stays until `pop`.
  Batch &front(uint64_t Epoch, int64_t Number);
  /// Drops it, and starts on a later one.
  void pop();
  /// Calls `Queue`, and builds the next batch meanwhile if no thread does.
  void overlap(Device &Target, const std::function<void()> &Queue);

private:
  Batch &at(size_t Position) { return Ring[(First + Position) % Ring.size()]; }
  bool startsWith(uint64_t Epoch, int64_t Number);
  void clear();
  void push(uint64_t Epoch, int64_t Number);
  bool pushAfter(const Batch &Last);
  void build(Batch &Into) const;

  BatchOrder &Order;
  const StagedFeatures *Staged;
  std::deque<Batch> Ring;
  size_t First = 0, Size = 0;
};

} // namespace gnnc

#endif
