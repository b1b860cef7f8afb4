#ifndef GNNC_RUNTIME_TRAIN_PROGRESS_H
#define GNNC_RUNTIME_TRAIN_PROGRESS_H

#include "runtime/infer/metrics/Scores.h"
#include "runtime/support/Stopwatch.h"

#include <cstdint>

namespace gnnc {

/// Shows training on standard error: one line that is redrawn on a terminal,
/// and elsewhere the first epoch, the last, and at most one a second.
class Progress {
public:
  Progress(int64_t Epochs, bool Shows);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { finish(); }

  /// Starts the clock, with these epochs done already.
  void startAfter(int64_t Resumed);
  void batchDone(int64_t Done, int64_t Batches);
  void epochDone(const Scores &Epoch);
  /// Shows the latest epoch and ends its line, so that a message can follow.
  void finish();

private:
  void draw(double PartOfEpoch);
  void print();

  int64_t Epochs, Earlier = 0, Done = 0, Shown = 0;
  bool Shows, OnTerminal, LineOpen = false;
  std::string Summary;
  Stopwatch Total, SinceShown;
};

} // namespace gnnc

#endif
