// Predicts a step's time, by simulating some steps of all ranks.

#ifndef GNNC_RUNTIME_TRAIN_FORECAST_FORECAST_H
#define GNNC_RUNTIME_TRAIN_FORECAST_FORECAST_H

#include "runtime/train/forecast/NodeCosts.h"
#include "runtime/train/placement/PlacementFile.h"

#include <span>
#include <vector>

namespace gnnc {

/// All of a rank's placement that a forecast can vary.
struct RankChoice {
  /// Those of the process, which on the CPU run the kernels.
  int Threads = 1;
  BuildThreads Build;
  bool OverlapsSums = true;
  double Share = 1;
};

class Forecast {
public:
  /// All must outlive this. See NodeCosts.
  Forecast(const Runner &Main, const StepGraph &Graph, const TraceFile &Traced,
           const Machines &Where)
      : Main(Main), Graph(Graph), Where(Where),
        Costs(Main, Graph, Traced, Where) {}

  /// What a trainer on those machines would make of the file. `Threads` is 0
  /// unless a flag gives them.
  std::vector<RankChoice> choicesOf(const PlacementFile &File,
                                    int Threads) const;

  /// The mean time of a step, once the queues have filled.
  double stepSeconds(std::span<const RankChoice> Choices) const;
  /// That of each rank, if none waited for another.
  std::vector<double> secondsAlone(std::span<const RankChoice> Choices) const {
    return run(Choices, /*RanksWait=*/false);
  }

  const Runner &Main;
  const StepGraph &Graph;
  const Machines &Where;

private:
  std::vector<double> run(std::span<const RankChoice> Choices,
                          bool RanksWait) const;

  NodeCosts Costs;
};

} // namespace gnnc

#endif
