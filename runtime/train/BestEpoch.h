#ifndef GNNC_RUNTIME_TRAIN_BESTEPOCH_H
#define GNNC_RUNTIME_TRAIN_BESTEPOCH_H

#include "runtime/infer/metrics/Scores.h"
#include "runtime/train/Settings.h"

namespace gnnc {

/// Follows the monitored value from epoch to epoch.
struct BestEpoch {
  /// Picks `Monitor` from the first line that could hold it, and gives a
  /// warning to print, or nothing.
  std::string chooseMonitor(const plan::Plan &Plan, const Settings &Given,
                            const Scores &Latest);
  /// Says whether `Latest` is the new best, and tells the schedule. An
  /// undefined value changes neither, and spends no patience.
  bool review(int64_t Number, const Scores &Latest, Schedule &Rates);
  /// Lets the next epoch that has a value be the best.
  void forgetScores();
  bool isOutOfPatience(int64_t Patience) const {
    return Patience > 0 && Epoch > 0 && Reviewed - Epoch - Unjudged >= Patience;
  }

  /// The key in the log. It is empty if the last epoch is the best.
  std::string Monitor;
  bool Chosen = false, HigherIsBetter = false;
  /// 0 while there is none; `Line` is then the latest.
  int64_t Epoch = 0;
  Scores Line;
  /// The latest epoch whose line had the key.
  int64_t Reviewed = 0;
  /// The epochs since the best that ended in an undefined value.
  int64_t Unjudged = 0;
};

} // namespace gnnc

#endif
