// All that a run needs to go on as if it had never stopped. It is a weights
// file with more tensors and more metadata, so one rename commits all of it.

#ifndef GNNC_RUNTIME_TRAIN_CHECKPOINT_H
#define GNNC_RUNTIME_TRAIN_CHECKPOINT_H

#include "runtime/model/Session.h"
#include "runtime/model/weights/WeightsWriter.h"
#include "runtime/train/BestEpoch.h"

namespace gnnc {

/// The host's part.
struct RunState {
  /// The next batch, counted from 0, and its epoch, counted from 1.
  int64_t Epoch = 1, Batch = 0;
  /// What the epoch has taken so far, and the steps skipped before it.
  double Seconds = 0;
  int64_t SkippedBefore = 0;
  TrainingState OnDevice;
  /// A plateau schedule's state.
  int64_t Stalled = 0, Cuts = 0;
  BestEpoch Best;
  /// The text of metrics.jsonl.
  std::string Log;

  /// What a resumed run must match.
  std::vector<plan::Operation> Outline;
  std::string Precision;
  /// Empty on parts.
  std::map<std::string, uint64_t> Tables;
  std::vector<plan::Setting> Settings;
  uint64_t Seed = 0;
};

/// A flat buffer on the device, which is skipped if it is 0.
struct SavedBuffer {
  /// Goes before each parameter's name.
  const char *Prefix;
  Address Values;
  bool HasStatistics;
};

/// `Path` is as `Writer` takes it.
void writeCheckpoint(const std::filesystem::path &Path, Session &Model,
                     const RunState &State,
                     std::span<const SavedBuffer> Buffers,
                     const WeightsWriter &Writer);

class Checkpoint {
public:
  /// Throws an Error if the file is damaged, or newer than this trainer.
  explicit Checkpoint(const std::filesystem::path &Path);

  /// Both throw an Error that gives the first difference.
  void checkModel(const plan::Plan &Plan) const;
  void checkRun(const Session &Model, const RunState &Now) const;
  /// The saved state, for a run that has passed both checks.
  RunState stateFor(const Session &Model, const RunState &Now) const;
  void restore(Session &Model, const SavedBuffer &Into) const;

private:
  [[noreturn]] void refuse(const std::string &Why) const;
  void checkTables(const Session &Model, const RunState &Now) const;
  void checkStore(const data::Dataset &Data) const;

  std::string Name;
  MappedFile Mapped;
  TensorFile Parsed;
  RunState State;
  bool IsVersionOne = false;
};

} // namespace gnnc

#endif
