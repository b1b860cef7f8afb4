#ifndef GNNC_RUNTIME_MODEL_SESSION_H
#define GNNC_RUNTIME_MODEL_SESSION_H

#include "runtime/data/load/Folds.h"
#include "runtime/feed/Runner.h"
#include "runtime/feed/collate/GraphSource.h"
#include "runtime/feed/links/EdgeLabels.h"
#include "runtime/feed/remote/Skeleton.h"
#include "runtime/feed/sample/Neighbourhoods.h"
#include "runtime/model/GraphChoice.h"
#include "runtime/model/ModelState.h"
#include "runtime/model/weights/Transfer.h"

#include <list>

namespace gnnc {

struct SessionOptions {
  std::filesystem::path Data;
  uint64_t Seed = 0;
  /// False for prediction.
  bool Labels = true;
  /// The threads that the process may use.
  int Threads = 1;
  /// The most of the device's memory to use, or 0 for all.
  size_t MemoryLimit = 0;
  /// If given, sampled features stay on the host, with this share in a cache.
  std::optional<double> FeatureCache;
  /// If given, this stands in for the path.
  const data::Dataset *LoadedData = nullptr;
  /// Null for fresh weights.
  std::shared_ptr<const WeightsFile> Weights;
  /// The time fields that bound what seeds see, and that order a split which
  /// the data lacks. Either may be empty.
  std::string Time, SplitTime;
  WeightsUse Use = WeightsUse::Infer;
  data::Fold Fold;
};

/// What a command keeps on the device beside the weights and its runners.
struct StateCopies {
  /// Buffers as large as the learned parameters. The first is the gradient.
  int Learned = 0;
  /// Copies of all parameters and statistics.
  int Whole = 0;
  size_t OtherBytes = 0;
};

/// How a command's runners fit into memory.
struct MemoryPlan {
  MemoryReport Report;
  /// The most that the process will hold, without mapped files. For the CPU the
  /// two are one.
  size_t DevicePeak = 0, HostPeak = 0;
  /// Why they do not fit, or nothing.
  std::string Shortage;
};

/// The mirrors that loading has changed, each with the table that it repeats.
struct ChangedMirrors {
  CopiedLabels Labels;
  /// Those that took its times.
  std::map<int, int> Dated;
};

/// A model with its data and weights on a device. A command adds the runners
/// that it needs and then loads, so that a run that cannot fit is refused
/// before anything is allocated.
class Session {
public:
  /// Reads the data. `Plan` and `Target` must outlive this.
  Session(const plan::Plan &Plan, Device &Target, std::shared_ptr<Ranks> Peers,
          SessionOptions Chosen);

  const plan::Plan &plan() const { return Plan; }
  /// The device's, which is empty if the model has no such program.
  const plan::Program &program(plan::Role Role,
                               plan::Mode Mode = plan::Mode::Whole) const {
    return findProgram(Target.isHost() ? Plan.OnCpu : Plan.OnCuda, Role, Mode);
  }
  Workspace &workspace() { return Shared; }
  DeviceTables &deviceTables() { return Shared.Tables; }
  Device &device() { return Target; }
  Ranks &peers() { return *Shared.Peers; }
  const data::Dataset &dataset() const { return Data; }
  const ParameterLayout &layout() const { return Layout; }
  const SessionOptions &options() const { return Options; }
  /// Null unless the model scores links.
  const LinkData *links() const { return Links ? &*Links : nullptr; }
  LinkData *links() { return Links ? &*Links : nullptr; }
  const ChangedMirrors &mirrors() const { return Mirrors; }
  /// Those of the weights, extended by the data's.
  data::Vocabularies categories() const;
  /// Null for fresh weights.
  const WeightsFile *givenWeights() const { return Options.Weights.get(); }
  /// The values that `load` gives the parameters, as `layout` places them.
  Array<float> startingWeights() const;
  /// The language's `epoch` for those.
  int64_t startingEpoch() const;
  /// Why batches of graphs are impossible, or nothing.
  const std::string &batchingObstacle() const { return Obstacle; }
  /// Only with no obstacle.
  const PackedGraphs &packed();
  std::shared_ptr<Neighbourhoods> neighbourhoods();
  /// On parts, all ranks first ask for it at once.
  const Skeleton &skeleton();

  /// Batches of graphs, for `addBatched`.
  std::unique_ptr<BatchSource>
  collate(const plan::Program &Program,
          const std::shared_ptr<BatchOrder> &Batches, RowSpan Graphs);

  /// For the whole dataset, or for the rows that `Rows` has selected.
  Runner &addFixed(const plan::Program &Program,
                   std::unique_ptr<Structure> Rows = nullptr);
  Runner &addBatched(const plan::Program &Program,
                     std::unique_ptr<BatchSource> Source);
  void remove(const Runner &Unwanted);
  void removeRunners();

  /// Whether, on all ranks, training with the runners so far would still fit if
  /// its activations were twice as large. Evaluation is yet to come.
  bool hasRoomToSpare();
  /// Moves as little as it must out of the device's memory.
  MemoryPlan place(StateCopies Copies);
  /// Throws an Error if the run does not fit. Float fields leave the dataset
  /// unless batches need them.
  void load(StateCopies Copies);
  /// One line for each thing that is, or could be, kept outside the device.
  std::vector<std::string> describePlacement() const;

  /// Only after `load`.
  ModelState &state() { return *State; }
  /// The most that the heap and the CPU device were seen to hold.
  size_t notePeakHostBytes();

private:
  struct Added {
    /// Inputs that no other runner has.
    std::unique_ptr<FixedInputs> Own;
    std::unique_ptr<Runner> Steps;
  };

  /// Whether any runner has batches that `Accepts`.
  bool feeds(const std::function<bool(const Feeder &)> &Accepts) const;
  MemoryPlan measure(StateCopies Copies);
  void fillSpareMemory(StateCopies Copies);
  size_t neededOnDevice(const MemoryReport &Report) const;

  const plan::Plan &Plan;
  Device &Target;
  SessionOptions Options;
  ChangedMirrors Mirrors;
  data::Dataset Data;
  FreshParameters Fresh;
  std::optional<LinkData> Links;
  ParameterLayout Layout;
  std::string Obstacle;

  std::optional<PackedGraphs> Packed;
  std::weak_ptr<Neighbourhoods> Neighbours;
  std::optional<Skeleton> Known;
  std::optional<ModelState> State;
  Workspace Shared;
  FixedInputs Whole;
  std::optional<ResidentGraphs> Resident;
  std::list<Added> Runners;
  size_t PeakHostBytes = 0;
};

} // namespace gnnc

#endif
