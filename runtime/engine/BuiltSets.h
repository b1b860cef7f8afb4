// Runs a program's Build and Rank steps, and keeps the memory of all that the
// built sets size.
//
// The host knows a set's size as soon as it is built. A GPU works with a bound
// where that is tight. Otherwise the host *waits* for the count, and makes more
// room if it must.

#ifndef GNNC_RUNTIME_ENGINE_BUILTSETS_H
#define GNNC_RUNTIME_ENGINE_BUILTSETS_H

#include "runtime/device/CommandIndexer.h"
#include "runtime/engine/BuildStep.h"

namespace gnnc {

/// What a caller may know about the data. Each may be empty.
struct BuildHints {
  /// The most rows that a map sends to one, in any batch.
  std::function<int64_t(MapId)> LargestGroup;
  /// Such as " for the graph `a` of `mol`", from a global id.
  std::function<std::string(SetId, int32_t)> NameRow;
  /// Of the device's memory, or 0.
  size_t MemoryLimit = 0;
};

class BuiltSets {
public:
  /// The first three must outlive this.
  BuiltSets(const plan::Plan &Plan, const plan::Program &Program,
            Device &Target, BuildHints Hints);

  /// For new addresses of what the steps read, with room for `Capacity`.
  void reset(const Sizes &Capacity);
  /// Says whether it changed any of `Addresses`.
  bool queue(size_t Step, const Sizes &Now, PerBuffer<Address> &Addresses);

  /// `Now`, with the sizes at which the built sets run. It lasts until the next
  /// call.
  const Sizes &sizesFor(const Sizes &Now);
  /// The same with their true sizes, which may wait for the device.
  const Sizes &trueSizes(const Sizes &Actual,
                         const PerBuffer<Address> &Addresses);

  /// Whether a step that runs for every batch waits, so that no recording can
  /// hold the steps. `Repeats` says that those marked `Once` do.
  bool waits(bool Repeats) const;
  /// Whether `queue` would allocate nothing for a step.
  bool isReady(size_t Step) const;
  /// Changes when earlier recordings no longer hold.
  int version() const { return Version; }

  /// How many edges a set that must be counted is expected to have.
  using Expectation = std::function<int64_t(const plan::Step &, const Sizes &)>;
  /// Adds the built sets to `Capacity`, and gives the bytes that they will
  /// take.
  size_t plan(Sizes &Capacity, const Expectation &Edges);
  /// Throws if a search with this outcome cannot be carried out.
  void admit(const plan::Step &Step, const SearchOutcome &Outcome, int64_t Most,
             std::span<const int32_t> GraphIds) const;
  int64_t largestGroup(const plan::Step &Step, const Sizes &Of) const;

private:
  struct Own {
    const plan::Step *Step;
    std::unique_ptr<Indexer> Ops;
    DeviceBuffer Values;
    /// The sets and work lists that it sizes.
    std::vector<SetId> Sets;
    std::vector<BufferId> Lists;
    /// Edges: the most that memory holds, what there is room for on a GPU, and
    /// the latest count.
    int64_t Most = 0, Room = 0, Counted = 0;
    const SearchOutcome *Outcome = nullptr;
    bool IsPrepared = false;
  };

  bool mustWait(const plan::Step &Step) const;
  int64_t boundOf(const plan::Step &Step, const Sizes &Of) const;
  /// Gives `Within` the step's sizes at that many edges, and returns its bytes.
  size_t measure(const plan::Step &Step, Sizes &Within, int64_t Edges);
  void checkSize(const plan::Step &Step, const Sizes &Of) const;
  int64_t mostEdges(const plan::Step &Step, const Sizes &Of);
  void prepare(Own &Of, PerBuffer<Address> &Addresses);
  void admit(const Own &Of, const SearchOutcome &Outcome,
             const PerBuffer<Address> &Addresses) const;
  void copyBuilt(const Sizes &From, Sizes &To) const;

  const plan::Plan &Plan;
  const plan::Program &Program;
  Device &Target;
  BuildHints Hints;
  DeviceTables NoTables;
  /// By step.
  std::map<size_t, Own> All;
  /// What the memory is sized for, what the built sets run at, and the answer.
  Sizes Storage, Running, Merged;
  /// The rows of the other sets, for which `Running` was worked out.
  PerSet<int64_t> RunningAt;
  int Version = 0;
};

} // namespace gnnc

#endif
