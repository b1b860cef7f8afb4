#ifndef GNNC_RUNTIME_TRAIN_PROGRESS_H
#define GNNC_RUNTIME_TRAIN_PROGRESS_H

#include "runtime/metrics/Scores.h"

#include <chrono>
#include <cstdint>

namespace gnnc {

class Stopwatch {
public:
  double seconds() const {
    return std::chrono::duration<double>(Clock::now() - Start).count();
  }

private:
  using Clock = std::chrono::steady_clock;
  Clock::time_point Start = Clock::now();
};

/// Shows training on standard error: one line that is redrawn on a terminal,
/// and elsewhere the first epoch, the last, and at most one a second.
class Progress {
public:
  explicit Progress(int64_t Epochs);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { finish(); }

  void batchDone(int64_t Done, int64_t Batches);
  void epochDone(const Scores &Epoch);
  /// Shows the latest epoch and ends its line, so that a message can follow.
  void finish();

private:
  void draw(double PartOfEpoch);
  void print();

  int64_t Epochs, Done = 0, Shown = 0;
  bool OnTerminal, LineOpen = false;
  std::string Summary;
  Stopwatch Total, SinceShown;
};

} // namespace gnnc

#endif
