#ifndef GNNC_RUNTIME_TRAIN_UPDATER_H
#define GNNC_RUNTIME_TRAIN_UPDATER_H

#include "runtime/session/Session.h"
#include "runtime/train/Settings.h"

#include <array>

namespace gnnc {

/// The device work after each training batch: accumulation, the optimiser's
/// step and the running statistics. None of it waits for the host.
class Updater {
public:
  Updater(Session &Model, Runner &Trainer, const Settings &Given);
  Updater(const Updater &) = delete;
  Updater &operator=(const Updater &) = delete;

  /// What this and the gradient take.
  static StateCopies copiesFor(const Settings &Given);

  const Epilogue &after(int64_t Batch, int64_t Batches) const;

  /// The weights that began the latest epoch whose first loss was finite.
  Address goodWeights() const { return Good.address(); }

private:
  enum Role : uint8_t { StartsSum = 1, EndsSum = 2, StartsEpoch = 4 };

  void queue(unsigned Roles);

  Session &Model;
  Runner &Trainer;
  int64_t Accumulate;
  DeviceBuffer Good, Sum, FirstMoments, SecondMoments, Chunks, ChunkSquares;
  Update Step;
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
