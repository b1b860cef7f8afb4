#ifndef GNNC_RUNTIME_FEED_HOSTQUEUE_H
#define GNNC_RUNTIME_FEED_HOSTQUEUE_H

#include "runtime/feed/BatchBuilder.h"
#include "runtime/feed/StagedFeatures.h"
#include "runtime/support/Worker.h"

#include <condition_variable>
#include <deque>
#include <exception>
#include <mutex>

namespace gnnc {

/// The batches that the host builds ahead of the step, from the end of one
/// epoch on into the next. Threads take them in order. If the source fetches
/// remotely, every batch that is queued is built, so that all ranks build the
/// same ones.
class HostQueue {
public:
  struct Batch {
    explicit Batch(const BatchInputs &Wanted) : Builder(Wanted, Ops) {}

    uint64_t Epoch = 0;
    /// The batches of that epoch, and the steps of the run before this one.
    int64_t InEpoch = 0, Step = 0;
    BatchRequest Request;
    HostIndexer Ops;
    BatchBuilder Builder;
    StagedFeatures::Batch Features;
    bool IsDone = false;
    std::exception_ptr Failure;
    /// Fetches come in between the other work, but are timed as one stretch.
    double Started = 0, Sampled = 0, Fetched = 0, Gathered = 0;
    int64_t FetchedBytes = 0, FetchRounds = 0;
  };

  /// With no threads, `overlap` builds the next batch. `Staged` and `Shares`
  /// may be null. They and `Wanted` must outlive this.
  HostQueue(const BatchInputs &Wanted, const StagedFeatures *Staged,
            BuildThreads Chosen, const OwnShares *Shares);
  ~HostQueue();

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
  void push(uint64_t Epoch, int64_t Number, int64_t Step);
  bool pushAfter(const Batch &Last);
  void build(Batch &Into) const;
  void buildFront();
  void work();

  const BatchSource &Source;
  BatchOrder &Order;
  const StagedFeatures *Staged;
  BuildThreads Chosen;
  const OwnShares *Shares;
  std::deque<Batch> Ring;

  /// Guards what follows, and each batch's `IsDone` and `Failure`.
  std::mutex Lock;
  std::condition_variable Changed;
  /// `First` and `Claimed` count batches, and do not wrap around the ring.
  size_t First = 0, Size = 0, Claimed = 0, AtWork = 0;
  bool Stopping = false;
  std::deque<Worker> Threads;
};

} // namespace gnnc

#endif
