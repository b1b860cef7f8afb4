#ifndef GNNC_RUNTIME_TRAIN_SAVER_H
#define GNNC_RUNTIME_TRAIN_SAVER_H

#include "runtime/train/RunFolder.h"

namespace gnnc {

/// In the metadata of a fold's weights, as `--fold` spells it.
inline constexpr const char *FoldKey = "gnnc.fold";

/// Saves a run's weights and checkpoints. All ranks make one, and then the same
/// calls: on parts, each sends rank 0 its rows of the per-node parameters.
class Saver {
public:
  /// `Folder` is null but on rank 0. It and `Model` must outlive this.
  Saver(Session &Model, const Settings &Given, const RunFolder *Folder);

  /// Rank 0's answer, for a choice to save that a rank cannot make alone.
  bool leaderSays(bool Own) const;

  /// `Weights` is a copy of all parameters and statistics, from `Epoch`.
  void saveBest(Address Weights, int64_t Epoch) {
    save(run_files::Best, Weights, Epoch);
  }
  void saveLast(Address Weights, int64_t Epoch) {
    save(run_files::Last, Weights, Epoch);
  }
  void saveCheckpoint(const RunState &State,
                      std::span<const SavedBuffer> Buffers, int64_t Epoch);

private:
  std::filesystem::path pathOf(const char *Name) const;
  void save(const char *Name, Address Weights, int64_t Epoch);
  void recordEpoch(int64_t Epoch);

  Session &Model;
  const RunFolder *Folder;
  /// Nothing on a rank that has no part in saving.
  std::optional<WeightsWriter> Writer;
};

} // namespace gnnc

#endif
