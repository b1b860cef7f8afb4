#ifndef GNNC_RUNTIME_FEED_FEEDER_H
#define GNNC_RUNTIME_FEED_FEEDER_H

#include "runtime/feed/Buckets.h"
#include "runtime/feed/HostQueue.h"
#include "runtime/feed/Trace.h"
#include "runtime/feed/Workspace.h"

namespace gnnc {

/// Puts one batch after another where a program finds its inputs.
///
/// A GPU that has the structure builds each batch itself, within the step's
/// recording, and the host sends only the request. Otherwise the host builds
/// batches ahead and copies them. Both run the same BatchBuilder.
class Feeder {
public:
  /// `Whole` gives the inputs that no batch changes.
  Feeder(Workspace &Shared, const plan::Program &Program,
         std::unique_ptr<BatchSource> Source, FixedInputs &Whole);

  const BatchSource &source() const { return *Source; }
  bool buildsOnDevice() const {
    return SuitsDevice && Shared.Placed.BuildsOnDevice;
  }
  /// Only if the host builds them.
  BuildThreads buildThreads() const;
  /// Whether a rank could take any rows of a batch.
  bool sharesCanMove() const;
  /// Whether it has features that could stay on the host.
  bool canStageFeatures() const {
    return Features.batchBytes(capacity().Rows) > 0;
  }
  /// Whether the host can size a batch without building it, as it can graphs.
  bool collates() const { return Sizing.areKnownAhead(); }
  const Sizes &capacity() const {
    return buildsOnDevice() && !collates() ? Sizing.Bounds : Sizing.Capacity;
  }
  /// Whether an input is at `addressOf`, and not among the fixed ones.
  bool provides(const plan::Buffer &Input) const {
    return Wanted.varies(Input) || (stagesFeatures() && Features.holds(Input));
  }
  /// The most that the inputs of a batch take, and that the host sends for one.
  size_t batchBytes() const;
  size_t sentBytes() const {
    return buildsOnDevice() ? requestBytes() : batchBytes();
  }

  /// Builds a batch with that share of the rows, and gives its sizes. Comes
  /// before `load`.
  Sizes trialSizes(double Share) const;

  void report(MemoryReport &Report);
  void load();
  Address addressOf(BufferId Input) const;

  /// Changes whenever the addresses do, because a batch needed more room.
  int moves() const { return Moves; }

  /// Gives the number of batches.
  int64_t startPass(uint64_t Epoch);
  /// Sends a batch of that pass.
  void send(int64_t Batch, Trace *Timing, StageSeconds &Seconds);
  /// Queues the device's part of building it, which can be recorded.
  void queue() { OnDevice ? OnDevice->Ops.queue() : void(); }
  /// Calls `Queue`, while the host goes on to the next batch.
  void overlap(const std::function<void()> &Queue) {
    OnHost ? OnHost->overlap(Shared.Target, Queue) : Queue();
  }

  /// For the batch that was sent: the sizes to run at, with a number for each.
  std::pair<int, const Sizes &> bucket();
  /// Its true sizes. The first call may wait for the device.
  const Sizes &sizes();
  /// Its seeds, links or graphs.
  int64_t ownRows() const { return OwnRows; }

private:
  struct DeviceBuilder {
    DeviceBuilder(const BatchInputs &Wanted, Workspace &Shared)
        : Ops(Shared.Target, Shared.Tables), Builder(Wanted, Ops) {}

    CommandIndexer Ops;
    BatchBuilder Builder;
  };

  bool stagesFeatures() const { return Shared.Placed.StagedFeatures; }
  const OwnShares *divideBatches();
  size_t requestBytes() const;
  /// Makes a request for a device. If it does not fit, says that `allocate` is
  /// due.
  bool requestAndGrow(int64_t Batch);
  void record(BatchBuilder &Builder) const;
  void allocate();
  void sendRequest();
  void sendInputs(const HostQueue::Batch &From);
  void adoptSizes(const Sizes &Found, Sizes &Into) const;

  Workspace &Shared;
  const plan::Program &Program;
  const data::Dataset &Data;
  std::unique_ptr<BatchSource> Source;
  /// Null for equal shares.
  const OwnShares *Shares;
  BatchInputs Wanted;
  Buckets Sizing;
  StagedFeatures Features;
  bool SuitsDevice;

  /// What the host sends: a request, or the row counts and then the inputs.
  DeviceBuffer Memory;
  std::vector<char> Message;
  PerBuffer<Address> Addresses;
  int Moves = 0;
  uint64_t Epoch = 0;
  BatchRequest Request;
  int64_t OwnRows = 0;
  /// Of the batch that was sent: what its bucket is chosen by, and the truth.
  Sizes Known, Actual;
  bool IsRead = false;
  std::optional<DeviceBuilder> OnDevice;
  std::optional<HostQueue> OnHost;
};

} // namespace gnnc

#endif
