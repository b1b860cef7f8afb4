#ifndef GNNC_RUNTIME_TRAIN_TRAINING_H
#define GNNC_RUNTIME_TRAIN_TRAINING_H

#include "runtime/infer/evaluate/Evaluator.h"
#include "runtime/train/Agreement.h"
#include "runtime/train/Progress.h"
#include "runtime/train/Saver.h"
#include "runtime/train/StepGraph.h"
#include "runtime/train/Updater.h"
#include "runtime/train/balance/Balancer.h"

namespace gnnc {

struct RunOptions {
  /// With no folder, the run takes a fresh one.
  RunOrigin Origin;
  /// Whether to trace a value that is not finite to its source.
  bool DebugNan = false;
  Requests *Signals = nullptr;
  /// Null for a run from the start. It is also the session's weights.
  const Checkpoint *Resumed = nullptr;
  /// For the times of the first steps, or empty.
  std::filesystem::path TraceFile;
  /// If given, rank 0 calls it after every check, before it writes a file.
  std::function<void()> WhenReady;
};

/// The training loop, for every device, way of batching and number of ranks.
class Training {
public:
  /// Adds its runners to `Model`, and allocates nothing.
  Training(Session &Model, Settings Given);

  Runner &trainer() const { return Trainer; }
  StateCopies copies();
  StepGraph graph();

  /// Loads `Model`, trains, and returns the best epoch's line of the log.
  /// Throws an Error, with the last good weights saved, if training cannot go
  /// on.
  Scores run(const RunOptions &Chosen);

private:
  bool keepsBest() const { return Evaluation || Given.Monitor == "loss"; }
  std::vector<SavedBuffer> savedBuffers();
  void load();
  void startBalancing();
  void openFolder();
  void resume(const Checkpoint &From);
  void checkTrainingRows() const;
  /// After an epoch: throws if no row has had weight, or ever will.
  void checkWeight();
  void chooseLossScale();
  Scores trainEpoch();
  /// Runs the rest of this epoch, and any that can be queued behind it. Gives
  /// the batches of each.
  int64_t runEpochs();
  int64_t epochsToQueue(int64_t Batches) const;
  /// Keeps the state after this epoch, and after each of `Count` more.
  void queueEpochs(int64_t Count);
  void actOnRequests(int64_t Step);
  void checkInputsOfAllRanks();
  /// After a traced step. `Before` is from its start.
  void noteTracedStep(const StageSeconds &Before);
  void finishTrace();
  Scores describeEpoch(int64_t Batches, double Seconds);
  void review(const Scores &Line);
  /// The last that has begun.
  int64_t latestEpoch() const;
  void saveWeights(Address Last);
  void saveCheckpoint();
  [[noreturn]] void stopAtFault(const TrainingState &After);

  Session &Model;
  Settings Given;
  Balancer Shares;
  Runner &Trainer;
  Updater Updates;
  std::optional<Evaluator> Evaluation;

  RunOptions Options;
  /// Only rank 0 has one.
  std::optional<RunFolder> Folder;
  std::optional<Saver> Saves;
  Progress Display;
  std::optional<RequestPoll> Poll;
  RunState State;
  /// The steps of the epochs before this one.
  int64_t EarlierSteps = 0;
  /// The states at the ends of the epochs that the device has done and the host
  /// has yet to log, and the time that each took.
  std::deque<TrainingState> Finished;
  double SecondsOfEach = 0;
  int64_t MostQueued = 0;
  DeviceBuffer EpochEnds, BestWeights;
  int64_t SavedBestEpoch = -1, SavedStep = 0;
  Stopwatch SinceSaved, SinceCounted;
  double SaveSeconds = 0;
  Trace Timed;
  double TraceStart = 0;
  int64_t TracedSteps = 0;
  /// Its numbers are totals over those steps.
  TraceSetting Traced;
};

} // namespace gnnc

#endif
