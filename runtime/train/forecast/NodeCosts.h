// What each node of the step's graph would cost a rank with any share.

#ifndef GNNC_RUNTIME_TRAIN_FORECAST_NODECOSTS_H
#define GNNC_RUNTIME_TRAIN_FORECAST_NODECOSTS_H

#include "runtime/train/StepGraph.h"
#include "runtime/train/forecast/Machines.h"

#include <vector>

namespace gnnc {

/// A trace gives each node's time for the rows that a rank had. Trial batches
/// give how its work grows with the rows, which is not in proportion where
/// seeds share neighbours or a node works on weights.
class NodeCosts {
public:
  struct Cost {
    /// On one thread, or on the device, at the traced speed.
    double Seconds = 0;
    /// The threads that it can be divided among.
    double Pieces = 1;
  };

  /// All must outlive this. On parts all ranks call it at once. Throws an Error
  /// if the trace is of another step.
  NodeCosts(const Runner &Main, const StepGraph &Graph, const TraceFile &Traced,
            const Machines &Where);

  Cost of(size_t Node, int Rank, double Share) const;

  /// The cores that so many threads keep busy on so many equal pieces.
  static double widthOf(double Pieces, int Threads);

private:
  struct Demand {
    double Work = 1, Pieces = 1;
  };
  struct Trial {
    double Rows;
    /// For each node.
    std::vector<Demand> Demands;
  };

  const TracedRank &tracedFor(int Rank) const {
    return Traced.Ranks[Rank % Traced.Ranks.size()];
  }
  void checkTrace() const;
  void runTrials();
  void addTrial(double Rows, const Sizes &Found);
  Demand demandAt(size_t Node, double Rows) const;
  double secondsOnNetwork(const StepNode &Node, const TracedRank &Own,
                          double Growth) const;

  const Runner &Main;
  const StepGraph &Graph;
  const TraceFile &Traced;
  const Machines &Where;
  /// The mean rows of a batch over all ranks.
  double BatchRows = 0;
  /// By rising rows. There is one if shares cannot move.
  std::vector<Trial> Trials;
  /// For each rank of the trace and each node.
  std::vector<std::vector<double>> MeanSeconds;
};

} // namespace gnnc

#endif
