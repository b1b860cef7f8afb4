#ifndef GNNC_RUNTIME_SESSION_SESSION_H
#define GNNC_RUNTIME_SESSION_SESSION_H

#include "runtime/batch/BatchRunner.h"
#include "runtime/session/GraphChoice.h"
#include "runtime/session/ModelState.h"
#include "runtime/weights/WeightsFile.h"

#include <list>

namespace gnnc {

struct SessionOptions {
  std::filesystem::path Data;
  /// Empty for fresh weights.
  std::filesystem::path Weights;
  uint64_t Seed = 0;
  /// False for prediction.
  bool Labels = true;
};

/// What a command keeps beside the weights.
struct StateCopies {
  /// Buffers as large as the learned parameters. The first is the gradient.
  int Learned = 0;
  /// Copies of all parameters and statistics.
  int Whole = 0;
};

/// A model with its data and weights on a device. A command adds the runners
/// that it needs and then loads, so that a run that cannot fit is refused
/// before anything is allocated.
class Session {
public:
  /// Reads the data and opens the weights. `Plan` must outlive this.
  Session(const plan::Plan &Plan, std::unique_ptr<Device> Target,
          SessionOptions Options);

  const plan::Plan &plan() const { return Plan; }
  const plan::Programs &programs() const {
    return Target->isHost() ? Plan.OnCpu : Plan.OnCuda;
  }
  Device &device() { return *Target; }
  const data::Dataset &dataset() const { return Data; }
  const ParameterLayout &layout() const { return Layout; }
  const SessionOptions &options() const { return Options; }
  /// Those of the weights, extended by the data's.
  CategoryNames categories() const;
  /// Why batches of graphs are impossible, or nothing.
  const std::string &batchingObstacle() const { return Obstacle; }

  /// The runner takes batches of graphs if there are limits and no obstacle,
  /// shuffled for training. It may cover more than `Rows`, except that training
  /// on a graph set sees only training graphs.
  Runner &addRunner(const plan::Program &Program, Coverage Rows,
                    BatchLimits Limits);

  /// Call it at most once, and not together with `load`.
  MemoryReport reportMemory(StateCopies Copies);
  /// Throws an Error if the run does not fit. Float fields leave the dataset
  /// unless batches need them.
  void load(StateCopies Copies);

  /// Only after `load`.
  ModelState &state() { return *State; }

private:
  Array<float> startingWeights() const;
  void loadResident(size_t Budget);

  const plan::Plan &Plan;
  std::unique_ptr<Device> Target;
  SessionOptions Options;
  std::unique_ptr<WeightsFile> Given;
  data::Dataset Data;
  ParameterLayout Layout;
  std::string Obstacle;

  std::optional<PackedGraphs> Packed;
  std::optional<ModelState> State;
  Workspace Shared;
  /// The first is for the whole dataset.
  std::list<FixedInputs> Inputs;
  std::optional<ResidentGraphs> Resident;
  std::vector<std::unique_ptr<Runner>> Runners;
  std::vector<BatchRunner *> Batched;
};

} // namespace gnnc

#endif
