// What a user, or a policy, has decided about one rank's tasks.

#ifndef GNNC_RUNTIME_FEED_TASKPLACES_H
#define GNNC_RUNTIME_FEED_TASKPLACES_H

#include <cstdint>
#include <iterator>
#include <map>
#include <optional>

namespace gnnc {

/// The trainer chooses whatever is not given.
struct TaskPlaces {
  /// These become a Placement, if memory allows.
  std::optional<bool> BuildsOnDevice, StagedFeatures, CopiesAhead,
      OffloadsEmbeddings;
  /// These become the BuildThreads of training.
  std::optional<int> Builders, Ahead;
  bool BuildersYield = false;
  /// Whether a GPU's kernels go on while gradients are summed.
  bool OverlapsSums = true;
};

/// How the host builds a runner's batches.
struct BuildThreads {
  /// With none, the step's own threads build them.
  int Count = 0;
  /// The later batches that may be built, or wait, while a step runs.
  int Ahead = 1;
  /// Whether they take only the time that other threads leave.
  bool Yield = false;

  /// The usual count, for a process with that many threads.
  static int usualCount(bool KernelsOnHost, int Threads);
  /// Fills in what was not asked for.
  static BuildThreads choose(const TaskPlaces &Asked, int UsualCount,
                             bool FetchesRemotely);
};

/// A stretch of a batch's rows, as fractions of them.
struct BatchShare {
  double Begin = 0, End = 1;
};

/// One rank's share of each batch of training, where shares are not equal.
struct OwnShares {
  BatchShare at(int64_t Step) const {
    return std::prev(From.upper_bound(Step))->second;
  }

  /// The share that buffers are first sized for, and the largest of any step.
  BatchShare Usual;
  double Most = 1;
  /// By the step of the run at which each starts. The first starts at 0.
  std::map<int64_t, BatchShare> From;
  /// The step at which the present pass starts.
  int64_t PassStart = 0;
};

} // namespace gnnc

#endif
