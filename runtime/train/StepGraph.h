// The training step as a graph of what depends on what, read from the runner
// that executes it.

#ifndef GNNC_RUNTIME_TRAIN_STEPGRAPH_H
#define GNNC_RUNTIME_TRAIN_STEPGRAPH_H

#include "runtime/feed/Runner.h"

#include <filesystem>
#include <map>

namespace gnnc {

struct StepNode {
  std::string Id, Name;
  /// "load", "sample", "fetch", "gather", "copy", "kernel", "exchange",
  /// "all-reduce" or "update".
  std::string Kind;
  /// "host", "bus", "device" or "network".
  std::string Resource;
  /// For the largest batch.
  size_t Bytes = 0;
  double Operations = 0;
  std::vector<std::string> Places;
  /// Whether it runs once for the whole run.
  bool Once = false;
  /// Earlier nodes, without those that another of them implies.
  std::vector<size_t> After;
  /// From a trace: the median over its steps and ranks.
  std::optional<double> Seconds;
  bool Critical = false;
  /// The step of the plan that it is, if any.
  const plan::Step *Step = nullptr;
};

/// How a rank ran while it was traced.
struct TraceSetting {
  /// Those of the CPU's kernels, or 0 for a GPU.
  int Threads = 0;
  /// The means for a step. The rows are its share of the batch.
  double Rows = 0, FetchedBytes = 0, FetchRounds = 0;
  /// From Session::describePlacement.
  std::vector<std::string> Placed;
  /// From `describeWork`.
  std::map<std::string, std::string> Work;
};

struct TracedRank {
  /// One for each time that the node ran.
  std::span<const double> secondsOf(const StepNode &Node) const;

  /// An earlier release wrote none.
  std::optional<TraceSetting> Setting;
  /// By a node's id and name.
  std::map<std::pair<std::string, std::string>, std::vector<double>> Seconds;
};

/// What `train --trace` wrote.
struct TraceFile {
  /// Throws an Error if it is anything else.
  explicit TraceFile(const std::filesystem::path &Path);
  [[noreturn]] void refuseWithout(const StepNode &Node) const;

  std::filesystem::path Path;
  std::vector<TracedRank> Ranks;
};

class StepGraph {
public:
  /// `UpdateBytes` is 0 for a runner that does not train.
  StepGraph(const Runner &Main, size_t LoadBytes, size_t UpdateBytes);

  /// In the order in which they are queued.
  const std::vector<StepNode> &nodes() const { return Nodes; }

  /// Adds the times in a trace file, and marks the longest path. If `AnyRanks`,
  /// the trace may lack the nodes on the network.
  void addTimes(const TraceFile &Traced, bool AnyRanks);
  /// The same for one rank's spans. Nodes that did not run get no time.
  void addTimes(const Trace &Own);

private:
  size_t add(StepNode Node, std::span<const BufferId> Reads,
             std::span<const BufferId> Writes);
  void addFeeding(const Runner &Main);
  void addExchange(const Runner &Main, size_t Number);
  void addStep(const Runner &Main, size_t Number);
  void dropImpliedEdges();
  void markCriticalPath();

  std::vector<StepNode> Nodes;
  /// For each buffer, the node that its readers come after.
  PerBuffer<size_t> Writers;
};

/// `Predicted` is a step's time.
std::string formatAsJson(const StepGraph &Graph,
                         std::optional<double> Predicted = {});
std::string formatAsDot(const StepGraph &Graph);

/// Gathers every rank's spans, which count from `Start`, and has the first
/// write them in the Chrome trace format.
void writeTrace(const std::filesystem::path &Path, const StepGraph &Graph,
                const Trace &Own, const TraceSetting &Setting, double Start,
                Ranks &Peers);

} // namespace gnnc

#endif
