#ifndef GNNC_RUNTIME_EXEC_RUNNER_H
#define GNNC_RUNTIME_EXEC_RUNNER_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/exec/Arena.h"
#include "runtime/exec/Executable.h"
#include "runtime/exec/MemoryReport.h"
#include "runtime/graph/Structure.h"

#include <map>
#include <optional>

namespace gnnc {

/// What the runners of one process share.
struct Workspace {
  const plan::Plan &Plan;
  Device &Target;
  /// Finds parameters, gradients, statistics, the key and the loss scale.
  std::function<Address(const plan::Buffer &)> FindModelBuffer;
  /// Every program's temporaries. It grows between passes if it must.
  DeviceBuffer Arena;
  uint64_t ArenaVersion = 0;
};

/// Device work that follows a program in the same recording. It is known by
/// its address, so it must outlive the runner's use.
using Epilogue = std::function<void()>;

/// Called with each step's number before the step is queued, and again after.
/// A step that ran once and for all gets only the second call.
using StepWatcher = std::function<void(size_t Step, bool After)>;

/// Runs one program over the data, in one batch or in several.
class Runner {
public:
  Runner(Workspace &Shared, const plan::Program &Program);
  virtual ~Runner() = default;

  const plan::Plan &plan() const { return Shared.Plan; }
  const plan::Program &program() const { return Program; }
  Device &device() const { return Shared.Target; }
  /// What the buffers are sized for.
  const Shape &capacity() const { return Capacity; }

  /// Adds what `load` and the first pass will allocate.
  void reportMemory(MemoryReport &Report);
  /// Puts the data on the device, and computes what depends on it alone. Comes
  /// before the first pass.
  virtual void load() = 0;
  /// Returns the number of batches. Another runner's pass ends this one.
  virtual int64_t startPass(uint64_t Epoch) = 0;
  /// Queues the program on a batch, and then `After` if it is not null.
  virtual void run(int64_t Batch, const Epilogue *After) = 0;
  /// Queues the program on a batch, step by step.
  virtual void trace(int64_t Batch, const StepWatcher &Watcher) = 0;

  /// These describe the batch that ran last.
  std::span<const int64_t> rows() const { return Current.Sizes.Rows; }
  /// For the set of a loss's or a metric's result.
  std::span<const data::Split> splits(int Set) const {
    return Current.Splits[Set];
  }
  /// For the set of an output.
  RowSpan globalIds(int Set) const { return Current.GlobalIds[Set]; }
  Address addressOf(int Buffer) const { return Bound->addressOf(Buffer); }
  /// Waits for a result, which stays valid until the next run.
  std::span<const float> read(const plan::Result &Result,
                              std::vector<float> &Scratch) const;

protected:
  struct BatchRows {
    explicit BatchRows(const plan::Plan &Plan)
        : Sizes(Plan), Splits(Plan.Sets.size()), GlobalIds(Plan.Sets.size()) {}

    Shape Sizes;
    std::vector<std::vector<data::Split>> Splits;
    std::vector<RowList> GlobalIds;
  };

  /// Whether a buffer lies in the arena. Inputs never do.
  virtual bool isInArena(const plan::Buffer &Buffer) const = 0;
  /// For the inputs and computed values that lie outside it.
  virtual Address addressOfKept(int Buffer) = 0;
  virtual void reportKept(MemoryReport &Report) = 0;

  /// Copies the splits and ids that the program's results need.
  void labelRows(Structure &Graph, BatchRows &Rows) const;
  /// Allocates for `Capacity` and finds every buffer, unless that still holds.
  void bind();
  /// Forgets all addresses, before `Capacity` or an input moves.
  void unbind();
  /// Replays the recording for `Bucket` and `After`, which the first call
  /// makes of `Queue` and then `After`.
  template <typename Function>
  void replay(int Bucket, const Epilogue *After, const Function &Queue) {
    std::unique_ptr<Recording> &Saved = Recordings[{Bucket, After}];
    if (!Saved)
      Saved = device().record([Queue, After] {
        Queue();
        if (After)
          (*After)();
      });
    Saved->replay();
  }
  void queueWatched(size_t Step, const StepWatcher &Watcher);

  Workspace &Shared;
  const plan::Program &Program;
  const std::vector<int> UsedSets, HubMaps;
  Shape Capacity;
  BatchRows Current;
  std::optional<Executable> Bound;

private:
  ArenaLayout layOut() const;
  void reportComputed(size_t ArenaBytes, MemoryReport &Report) const;
  void reserveArena(size_t Bytes);

  uint64_t BoundVersion = 0;
  std::map<std::pair<int, const Epilogue *>, std::unique_ptr<Recording>>
      Recordings;
};

} // namespace gnnc

#endif
