#ifndef GNNC_RUNTIME_EXEC_RUNNER_H
#define GNNC_RUNTIME_EXEC_RUNNER_H

#include "runtime/device/DeviceBuffer.h"
#include "runtime/exec/Arena.h"
#include "runtime/exec/Executable.h"
#include "runtime/exec/MemoryReport.h"
#include "runtime/exec/Trace.h"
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
  std::unique_ptr<Ranks> Peers = std::make_unique<Ranks>();
  /// The threads that may prepare batches, beside the device's own.
  int Preparers = 0;
  Placement Placed;
  /// Every program's temporaries. It grows between passes if it must.
  DeviceBuffer Arena;
  uint64_t ArenaVersion = 0;
};

/// Device work that follows a program in the same recording. It is known by
/// its address, so it must outlive the runner's use.
using Epilogue = std::function<void()>;

/// Work between a program's steps that cannot be recorded, such as a
/// collective.
struct Interlude {
  /// For the step's graph, which leaves out one that has no id.
  std::string Id, Name, Resource;
  size_t Bytes = 0;
  /// The number of steps before it.
  size_t Position = 0;
  /// Whether it goes with the steps that are marked `Once`.
  bool Once = false;
  /// The program's buffers that it reads, and those that it writes.
  std::vector<int> Reads, Writes;
  std::function<void()> Run;
};

/// Called with each step's number, once the step is queued.
using StepWatcher = std::function<void(size_t Step)>;

/// Runs one program over the data, in one batch or in several.
class Runner {
public:
  Runner(Workspace &Shared, const plan::Program &Program);
  virtual ~Runner() = default;

  const plan::Plan &plan() const { return Shared.Plan; }
  const plan::Program &program() const { return Program; }
  Device &device() const { return Shared.Target; }
  Ranks &peers() const { return *Shared.Peers; }
  /// What the buffers are sized for.
  const Shape &capacity() const { return Capacity; }

  /// Whether a batch holds only part of a set's rows, and so do the ranks.
  virtual bool divides(int Set) const = 0;
  /// Whether every batch runs the steps that are marked `Once`.
  virtual bool repeatsOnceSteps() const = 0;
  /// What the host does for each batch: some of "sample", "gather" and "copy".
  virtual std::vector<std::string> hostStages() const { return {}; }
  /// The most bytes that those stages handle.
  virtual size_t batchBytes() const { return 0; }

  /// These come before `load`. The first adds the sums that the program asks
  /// for, of `Count` ranks.
  void sumAcrossRanks(int Count);
  void addInterlude(Interlude Added);
  std::span<const Interlude> interludes() const { return Interludes; }

  /// Adds what `load` and the first pass will allocate.
  void reportMemory(MemoryReport &Report);
  /// Puts the data on the device, and computes what depends on it alone. Comes
  /// before the first pass.
  virtual void load() = 0;
  /// Returns the number of batches. Another runner's pass ends this one.
  virtual int64_t startPass(uint64_t Epoch) = 0;
  /// Queues the program on a batch, and then `After` if it is not null.
  virtual void run(int64_t Batch, const Epilogue *After) = 0;
  /// The same, step by step.
  void watch(int64_t Batch, const StepWatcher &Watcher);
  /// Whether that includes the steps that are marked `Once`.
  bool watchesOnceSteps() const { return KeepsInputs || repeatsOnceSteps(); }

  /// Whether a program that trains keeps what only those steps read. `load`
  /// frees that if this is cleared.
  bool KeepsInputs = true;
  /// While this is set, `run` records nothing and times each node.
  Trace *Timing = nullptr;
  /// False if an epilogue must be queued anew for each batch.
  bool RecordsEpilogue = true;
  /// Totals, for the caller to clear.
  StageSeconds Seconds;

  /// These describe the batch that ran last.
  const Shape &sizes() const { return Current.Sizes; }
  std::span<const int64_t> rows() const { return Current.Sizes.Rows; }
  /// For the set of a loss's or a metric's result.
  std::span<const data::Split> splits(int Set) const {
    return Current.Splits[Set];
  }
  /// For the set of an output or a requirement, or of a parameter's sampled
  /// rows.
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
    /// What those ids are rows of.
    const data::Dataset *Data = nullptr;
  };

  /// Whether a buffer lies in the arena. Inputs never do.
  virtual bool isInArena(const plan::Buffer &Buffer) const = 0;
  /// For the inputs and computed values that lie outside it.
  virtual Address addressOfKept(int Buffer) = 0;
  virtual void reportKept(MemoryReport &Report) = 0;
  /// Whether all its memory, with an arena of its own, is outside the device.
  virtual bool isFar() const { return false; }
  /// Queues work before the first step, which can be recorded.
  virtual void queuePrologue() {}

  /// Copies the splits and ids that the program needs, of the sets that it
  /// divides if `Divided`, or else of the others.
  void labelRows(Structure &Graph, BatchRows &Rows, bool Divided) const;
  /// Allocates for `Capacity` and finds every buffer, unless that still holds.
  void bind();
  /// Forgets all addresses, before `Capacity` or an input moves.
  void unbind();
  /// Queues the steps that are marked `Once`, with their interludes.
  void queueOnce(const Shape &Sizes);
  /// Queues the other steps, or all if `repeatsOnceSteps`, and then `After`.
  /// They are recorded for each `Bucket`, whose `Sizes` must stay in place.
  void queueBatch(int Bucket, const Shape &Sizes, const Epilogue *After);
  /// Notes a stage of the host's in `Total` and in the trace.
  void noteStage(const char *Id, double Start, double End, double &Total);

  Workspace &Shared;
  const plan::Program &Program;
  const std::vector<int> UsedSets, UsedLists;
  Shape Capacity;
  BatchRows Current;
  std::optional<Executable> Bound;

private:
  /// Steps from `Begin` up to `End`, in one recording.
  struct Part {
    int Bucket;
    size_t Begin, End;
    const Epilogue *After;

    auto operator<=>(const Part &) const = default;
  };

  ArenaLayout layOut() const;
  void reportComputed(size_t ArenaBytes, MemoryReport &Report) const;
  void reserveArena(size_t Bytes);
  void checkRequirements();
  void queuePart(const Part &Steps, const Shape &Sizes);
  void queueSteps(const Part &Steps, const Shape &Sizes);
  template <typename Function>
  void timed(const std::string &Id, const Function &Queue) {
    Timing ? Timing->time(device(), Id, Queue) : Queue();
  }

  /// The number of steps that are marked `Once`.
  const size_t OnceSteps;
  /// In order of position.
  std::vector<Interlude> Interludes;
  const StepWatcher *Watching = nullptr;
  /// Whether the values that are computed once have met their requirements.
  bool OnceIsChecked = false;
  DeviceBuffer FarArena;
  uint64_t BoundVersion = 0;
  std::map<Part, std::unique_ptr<Recording>> Recordings;
};

/// Whether a buffer holds the rows of a parameter or its gradient that a sample
/// needs.
bool isSampledParameter(const plan::Plan &Plan, const plan::Buffer &Buffer);

} // namespace gnnc

#endif
