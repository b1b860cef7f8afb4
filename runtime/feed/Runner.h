#ifndef GNNC_RUNTIME_FEED_RUNNER_H
#define GNNC_RUNTIME_FEED_RUNNER_H

#include "runtime/engine/Engine.h"
#include "runtime/feed/BuildPlans.h"
#include "runtime/feed/Feeder.h"

namespace gnnc {

/// Device work that follows a program in the same recording. It is known by
/// its address, so it must outlive the runner's use.
using Epilogue = std::function<void()>;

/// Work on a buffer that follows the program's steps, and is never recorded.
struct Completion {
  /// For the step's graph.
  std::string Id, Name;
  bool Communicates = false;
  size_t Bytes = 0;
  BufferId Reads;
  std::function<void()> Run;
};

/// Called with each step's number, once the step is queued.
using StepWatcher = std::function<void(size_t Step)>;

/// Runs one program over the data: it gives an Engine its memory, with the
/// batches of a Feeder if there is one, and records its steps.
class Runner {
public:
  /// With no `Source`, every pass is one batch of the rows of `Fixed`.
  Runner(Workspace &Shared, const plan::Program &Program, FixedInputs &Fixed,
         std::unique_ptr<BatchSource> Source = nullptr);

  const plan::Plan &plan() const { return Shared.Plan; }
  const plan::Program &program() const { return Program; }
  const data::Dataset &dataset() const { return Data; }
  Device &device() const { return Shared.Target; }
  Ranks &peers() const { return *Shared.Peers; }
  const Engine &engine() const { return Steps; }
  /// Null unless it runs on the whole of a part.
  const Halos *halos() const { return Exchanges; }
  /// Null if the rows are fixed.
  const Feeder *feeder() const { return Batches.get(); }
  /// What the buffers are sized for.
  const Sizes &capacity() const {
    return Batches ? Batches->capacity() : FixedSizes;
  }

  /// Whether a batch holds only part of a set's rows, and so do the ranks.
  bool divides(SetId Set) const {
    if (SetId Built = builtSetOf(plan(), Set))
      return divides(plan().Sets[Built].Recipe.Destinations);
    if (Batches)
      return Set && Batches->source().divides(Set);
    return Exchanges ? isSharded(plan(), Set)
                     : isMadeOf(plan(), Set, plan::SetKind::Sampled);
  }
  /// On parts: whether halos travel before a step, the id of that exchange, and
  /// the bytes that this rank sends in it.
  bool exchanges(size_t Step) const {
    return Exchanges && !Program.Steps[Step].Fetches.empty();
  }
  std::string exchangeId(size_t Step) const {
    return "halo_" + Program.Steps[Step].Id;
  }
  size_t sentBytes(size_t Step) const {
    return Exchanges->sentBytes(Program, Program.Steps[Step].Fetches);
  }
  /// Whether every batch runs the steps that are marked `Once`.
  bool repeatsOnceSteps() const {
    return Batches && Batches->source().changesGraph();
  }

  /// Adds what `load` and the first pass will allocate.
  void reportMemory(MemoryReport &Report);
  /// Puts the data on the device, and computes what depends on it alone. Comes
  /// before the first pass.
  void load();
  /// Returns the number of batches. Another runner's pass ends this one.
  int64_t startPass(uint64_t Epoch);
  /// Queues the program on a batch, and then `After` if it is not null.
  void run(int64_t Batch, const Epilogue *After);
  /// The same, step by step.
  void watch(int64_t Batch, const StepWatcher &Watcher);
  /// Whether that includes the steps that are marked `Once`.
  bool watchesOnceSteps() const { return KeepsInputs || repeatsOnceSteps(); }

  /// Whether a program that trains keeps what only those steps read. `load`
  /// frees that if this is cleared.
  bool KeepsInputs = true;
  /// Whether an epilogue looks at the requirements, so that `run` need not
  /// wait.
  bool EpilogueChecks = false;
  /// Whether it sums over ranks, and so cannot be recorded.
  bool EpilogueSums = false;
  /// Whether it calls `takeLastSums`.
  bool EpilogueTakesSums = false;
  /// For an epilogue: the program's last partial sums, if they were left to it.
  PartialSums takeLastSums() { return std::exchange(LastSums, {}); }
  /// While this is set, `run` records nothing and times each node.
  Trace *Timing = nullptr;
  /// With any of these, an epilogue is not recorded either.
  std::vector<Completion> Completions;
  /// On parts: these come before a batch's steps, and each fills the buffer of
  /// a per-node parameter, which it `Reads`.
  std::vector<Completion> Fetches;
  /// Totals, for the caller to clear.
  StageSeconds Seconds;

  /// These describe the batch that ran last, and may wait for it.
  const Sizes &sizes() const { return Steps.trueSizes(givenSizes()); }
  /// Both stay valid until the next run. `Of` is a plan::Result or Requirement.
  std::span<const float> read(const plan::Result &Result,
                              std::vector<float> &Scratch) const;
  RowSpan labels(const auto &Of, RowList &Scratch) const {
    return viewOnHost(device(), addressOf(Of.Labels), rowsOf(Of.Set), Scratch);
  }
  /// It waits for no built set but that one.
  int64_t rowsOf(SetId Set) const {
    return (builtSetOf(plan(), Set) ? sizes() : givenSizes()).Rows[Set];
  }

  Address addressOf(BufferId Buffer) const { return Steps.addressOf(Buffer); }
  /// The rows of a whole parameter that a sampled one has. This does not wait.
  RowColumn wholeRowsOf(const plan::Buffer &Sampled) const;

private:
  /// Steps from `Begin` up to `End`, in one recording.
  struct Part {
    int Bucket;
    size_t Begin, End;
    /// Whether it starts by building the batch.
    bool Feeds;
    const Epilogue *After;

    auto operator<=>(const Part &) const = default;
  };

  /// Without the built sets.
  const Sizes &givenSizes() const {
    return Batches ? Batches->sizes() : FixedSizes;
  }
  bool varies(SetId Set) const {
    return Batches && Batches->source().varies(Set);
  }
  bool trains() const { return Program.Role == plan::Role::Train; }
  /// Whether all its memory, with an arena of its own, is outside the device.
  bool isOffloaded() const {
    return !Batches && Shared.Placed.OffloadsInference && !trains();
  }
  bool isFixed(const plan::Buffer &Input) const {
    return !Batches || !Batches->provides(Input);
  }
  bool isInArena(BufferId Buffer) const;
  ArenaLayout layOut() const;
  void reportComputed(size_t ArenaBytes, const Sizes &Room,
                      MemoryReport &Report) const;
  void reserveArena(size_t Bytes);
  /// Allocates for the capacity and finds every buffer, unless that still
  /// holds.
  void bind();

  void queueOnce(const Sizes &Now);
  bool leavesToEpilogue(const Part &Some, size_t Step) const;
  void queueBatch(int Bucket, const Sizes &Now, const Epilogue *After);
  void queuePart(const Part &Some, const Sizes &Now);
  void queueSteps(const Part &Some, const Sizes &Now);
  void queueAfterHalos(size_t Step, const Sizes &Now);
  void fetch(std::span<const BufferId> Buffers);
  void feed();
  template <typename Function>
  void timed(const std::string &Id, const Function &Queue) {
    Timing ? Timing->time(device(), Id, Queue) : Queue();
  }

  Workspace &Shared;
  const plan::Program &Program;
  FixedInputs &Fixed;
  const data::Dataset &Data;
  std::unique_ptr<Feeder> Batches;
  Halos *const Exchanges;
  Sizes FixedSizes;
  BuildPlans Builds;
  Engine Steps;
  PartialSums LastSums;
  /// The number of steps that are marked `Once`.
  const size_t OnceSteps;
  const StepWatcher *Watching = nullptr;
  /// Whether those steps must run, and whether their values have met their
  /// requirements.
  bool OnceIsDue = false, OnceIsChecked = false;
  DeviceBuffer OffloadedArena;
  /// The version of the shared arena and the moves of the feeder, when the
  /// engine was bound.
  std::optional<std::pair<uint64_t, int>> BoundAt;
  std::map<Part, std::unique_ptr<Recording>> Recordings;
  /// The version of the built sets that they were made with.
  int RecordedAt = 0;
};

} // namespace gnnc

#endif
