// Runs a graph of tasks on machines whose cores they share, in simulated time.

#ifndef GNNC_RUNTIME_TRAIN_FORECAST_SIMULATION_H
#define GNNC_RUNTIME_TRAIN_FORECAST_SIMULATION_H

#include "runtime/train/forecast/Machines.h"

#include <cstddef>
#include <span>
#include <vector>

namespace gnnc {

struct SimulatedTask {
  /// Its time on one core of the traced speed, or its time outright if it takes
  /// no core.
  double Seconds = 0;
  /// The rank on whose machine it takes cores, or -1.
  int Rank = -1;
  /// The cores that it can keep busy.
  double Width = 1;
  /// If it runs on the rank's pool of threads: their number.
  int PoolThreads = 0;
  /// Whether it keeps one of those from the others.
  bool BorrowsThread = false;
  /// Whether it gets only the cores that other tasks leave.
  bool Yields = false;
  /// Earlier tasks.
  std::vector<size_t> After;
};

/// When each task ends. It starts as soon as those before it have ended, and a
/// machine divides its cores evenly among the threads that are ready.
std::vector<double> simulate(std::span<const SimulatedTask> Tasks,
                             const Machines &Where);

} // namespace gnnc

#endif
