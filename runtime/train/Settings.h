#ifndef GNNC_RUNTIME_TRAIN_SETTINGS_H
#define GNNC_RUNTIME_TRAIN_SETTINGS_H

#include "runtime/abi/Plan.h"
#include "runtime/device/math/StepMath.h"
#include "runtime/model/Batching.h"
#include "runtime/train/Schedule.h"
#include "runtime/train/balance/Balancer.h"
#include "runtime/train/placement/PlacementFile.h"

namespace gnnc {

/// A number that globs can set apart for some parameters.
struct PerParameter {
  /// The last match wins.
  double of(const std::string &Parameter) const;

  double Default = 0;
  std::vector<std::pair<std::string, double>> Globs;
};

/// The `train` block's keys, and those that only flags set.
struct Settings {
  /// Applies the defaults, the model's keys and then `Flags`. Throws a
  /// UsageError for a bad flag.
  Settings(const plan::Plan &Plan, std::span<const plan::Setting> Flags);

  Optimizer Kind = Optimizer::Adam;
  PerParameter Rate, Decay;
  double Momentum = 0, ClipNorm = 0;
  AdamRates Adam;
  /// That of the weights' moving average, or 0 for none.
  double AverageDecay = 0;
  Schedule Rates;
  int64_t Epochs = 0, EvalEvery = 0, Patience = 0;
  /// The batches in an update.
  int64_t Accumulate = 1;
  /// The steps between checkpoints within an epoch, or 0 for none.
  int64_t CheckpointEvery = 0;
  Batching Batch;
  data::Fold Fold;
  PlacementFile Places;
  Balancing Balance;
  /// For `--batch-size auto`.
  bool PicksBatchSize = false;
  /// The key in the log that picks the best epoch, or empty for the default.
  std::string Monitor;
  /// Each key and glob that is in force, as it was spelled.
  std::vector<plan::Setting> Spelled;
  /// Those that the command line gave.
  std::vector<plan::Setting> Flags;
};

/// The field's name for `field` or `set.field`, an empty one for "none", or
/// nothing if that cannot bound the model's seeds.
std::optional<std::string> findTimeField(const plan::Plan &Plan,
                                         const std::string &Text);

/// The flag for a key, such as "--weight-decay".
std::string flagFor(std::string Key);

} // namespace gnnc

#endif
