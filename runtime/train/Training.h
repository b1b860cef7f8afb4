#ifndef GNNC_RUNTIME_TRAIN_TRAINING_H
#define GNNC_RUNTIME_TRAIN_TRAINING_H

#include "runtime/train/Progress.h"
#include "runtime/train/RunFolder.h"
#include "runtime/train/Updater.h"

#include <atomic>

namespace gnnc {

struct RunOptions {
  std::filesystem::path Folder;
  /// Whether to trace a value that is not finite to its source.
  bool DebugNan = false;
  /// If this becomes true, the run saves and stops after the step under way.
  const std::atomic<bool> *Interrupted = nullptr;
};

/// The training loop, for every device and every way of batching.
class Training {
public:
  /// Adds its runners to `Model`, and allocates nothing.
  Training(Session &Model, Settings Given);

  Runner &trainer() const { return Trainer; }
  StateCopies copies() const;

  /// Loads `Model`, trains, and returns the best epoch's line of the log.
  /// Throws an Error, with the last good weights saved, if training cannot go
  /// on.
  Scores run(const RunOptions &Chosen);

private:
  void checkTrainingRows() const;
  void chooseLossScale();
  Scores trainEpoch(int64_t Epoch);
  /// Says whether patience has run out.
  bool review(int64_t Epoch, const Scores &Line);
  void chooseMonitor(const Scores &Line);
  void save(Address Last);
  void checkpointNowAndThen();
  [[noreturn]] void stopAtFault(int64_t Epoch, const TrainingState &After);
  [[noreturn]] void stopAtInterrupt(int64_t Epoch);

  Session &Model;
  Settings Given;
  Runner &Trainer;
  Runner *Evaluator = nullptr;

  RunOptions Options;
  std::optional<Updater> Updates;
  std::optional<RunFolder> Folder;
  std::optional<Progress> Display;
  /// The device's state at the end of the last epoch.
  TrainingState State;

  /// The key that picks the best epoch. Empty if the last is the best.
  std::optional<std::string> Monitor;
  bool HigherIsBetter = false;
  Scores BestLine;
  DeviceBuffer BestWeights;
  int64_t BestEpoch = 0, ReviewedEpoch = 0, SavedBestEpoch = 0;
  Stopwatch SinceSaved;
  double SaveSeconds = 0;
};

/// Throws an Error unless the model has a loss.
const plan::Program &trainProgram(const Session &Model);

/// Throws an Error if training cannot go in batches of these limits.
void checkBatchable(const Session &Model, BatchLimits Limits);

} // namespace gnnc

#endif
