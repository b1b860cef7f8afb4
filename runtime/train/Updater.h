#ifndef GNNC_RUNTIME_TRAIN_UPDATER_H
#define GNNC_RUNTIME_TRAIN_UPDATER_H

#include "runtime/train/Settings.h"
#include "runtime/train/SparseGradients.h"
#include "runtime/train/WeightAverage.h"

#include <array>

namespace gnnc {

/// The device work after each training batch: the gradient's completion,
/// accumulation, the optimiser's step, the weights' average and the running
/// statistics. Rows of a per-node parameter that a sample does not touch are
/// left alone, unless batches accumulate.
class Updater {
public:
  /// Allocates nothing.
  Updater(Session &Model, Runner &Trainer, const Settings &Given);
  Updater(const Updater &) = delete;
  Updater &operator=(const Updater &) = delete;

  /// What this and the gradient take.
  StateCopies copies() const;
  void load();

  const Epilogue &after(int64_t Batch, int64_t Batches) const;

  /// The weights that began the latest epoch whose first loss was finite.
  Address goodWeights() const { return Good.address(); }
  /// The second is 0 for SGD.
  Address firstMoments() const { return FirstMoments.address(); }
  Address secondMoments() const { return SecondMoments.address(); }
  const WeightAverage &average() const { return Average; }

private:
  enum Role : uint8_t { StartsSum = 1, EndsSum = 2, StartsEpoch = 4 };

  UpdateChunk ratesOf(const ParameterSlot &Slot) const;
  size_t mostChunks() const;
  size_t squaresOfSums() const;
  void reserveChunks(size_t Count);
  void cutTouchedRows();
  void shareNorms();
  void queue(unsigned Roles);

  Session &Model;
  Runner &Trainer;
  const Settings &Given;
  SparseGradients Sparse;
  bool IsSparse;
  /// Whether every step ends as a StepEnd.
  bool EndsAtOnce = false;
  /// The parameters that every step updates whole.
  std::vector<const ParameterSlot *> Updated;
  /// The chunks of those come first, and never change.
  std::vector<UpdateChunk> WholeChunks;
  /// The first of those, whose gradients all ranks have.
  int64_t SharedChunks = 0;
  std::unique_ptr<Indexer> Ops;
  DeviceBuffer Good, Sum, FirstMoments, SecondMoments, Chunks, ChunkSquares,
      Failures, RankNorms;
  Update Step;
  WeightAverage Average;
  /// One for each set of roles.
  std::array<Epilogue, 8> Epilogues;
};

/// Describes the end of a batch of the Train program. Batches are weighed by
/// the first loss that is on a set. `Sum` may be 0.
BatchEnd describeBatchEnd(Session &Model, const Runner &Trainer, Address Sum,
                          bool First);

bool usesLossScaling(const plan::Plan &Plan);

} // namespace gnnc

#endif
