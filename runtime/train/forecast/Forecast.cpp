#include "runtime/train/forecast/Forecast.h"

#include "runtime/support/Integers.h"
#include "runtime/train/forecast/Simulation.h"

#include <algorithm>

namespace gnnc {
namespace {

/// Lays one step after another out as tasks, in the order that Runner and
/// HostQueue keep. Task 0 is the start.
class StepUnroller {
public:
  StepUnroller(const Forecast &Of, const NodeCosts &Costs,
               std::span<const RankChoice> Choices, bool RanksWait)
      : Of(Of), Choices(Choices), RanksWait(RanksWait),
        OnCpu(Of.Main.device().isHost()), Lanes(Choices.size()) {
    for (int Rank = 0; Rank < std::ssize(Lanes); ++Rank) {
      Lanes[Rank].TaskOfNode.resize(Of.Graph.nodes().size());
      for (size_t Node = 0; Node < Of.Graph.nodes().size(); ++Node)
        Lanes[Rank].Costs.push_back(Costs.of(Node, Rank, Choices[Rank].Share));
    }
  }

  void addStep() {
    for (int Rank = 0; Rank < std::ssize(Lanes); ++Rank)
      startBuild(Rank);
    for (size_t Node = 0; Node < Of.Graph.nodes().size(); ++Node)
      if (!Of.Graph.nodes()[Node].Once)
        addNode(Node);
    for (Lane &Own : Lanes) {
      Own.Built.push_back(Own.Builder);
      Own.Ended.push_back(Own.Step);
    }
  }

  size_t endOf(int Rank, size_t Step) const { return Lanes[Rank].Ended[Step]; }

  std::vector<SimulatedTask> Tasks = {SimulatedTask()};

private:
  /// A rank's tasks so far.
  struct Lane {
    std::vector<NodeCosts::Cost> Costs;
    std::vector<size_t> TaskOfNode;
    /// The latest of the step's own queue, of the batch that is being built,
    /// and of the second queue.
    size_t Step = 0, Builder = 0, Aside = 0;
    /// For each step: its batch is built, has left the queue, and is done with.
    std::vector<size_t> Built, Sent, Ended;
  };

  size_t add(SimulatedTask Task) {
    Tasks.push_back(std::move(Task));
    return Tasks.size() - 1;
  }

  /// With no thread to spare, the step's own builds a batch between steps.
  bool buildsBetweenSteps(const RankChoice &Own) const {
    return Own.Build.Ahead == 0 ||
           (OnCpu && Own.Build.Count == 0 && Own.Threads == 1);
  }

  void startBuild(int Rank) {
    Lane &Own = Lanes[Rank];
    const BuildThreads &Build = Choices[Rank].Build;
    auto StepsBack = [](const std::vector<size_t> &Each, size_t Count) {
      return Count > Each.size() ? 0 : Each[Each.size() - Count];
    };
    Own.Builder = add({.After = {StepsBack(Own.Built, std::max(Build.Count, 1)),
                                 buildsBetweenSteps(Choices[Rank])
                                     ? StepsBack(Own.Ended, 1)
                                     : StepsBack(Own.Sent, Build.Ahead)}});
  }

  bool isInBuilder(const StepNode &Node) const {
    return (Node.Resource == "host" || Node.Id == "fetch") &&
           !Of.Main.feeder()->buildsOnDevice();
  }

  /// The queue that a node takes its turn in.
  size_t &queueOf(const StepNode &Node, int Rank) {
    Lane &Own = Lanes[Rank];
    if (isInBuilder(Node))
      return Own.Builder;
    bool SumsGradient =
        Node.Step && Node.Kind == "all-reduce" &&
        Of.Main.program().Buffers[Node.Step->Buffers.back()].Kind ==
            plan::BufferKind::Gradient;
    return SumsGradient && !OnCpu && Choices[Rank].OverlapsSums ? Own.Aside
                                                                : Own.Step;
  }

  SimulatedTask taskFor(size_t Number, int Rank) const {
    const StepNode &Node = Of.Graph.nodes()[Number];
    const RankChoice &Own = Choices[Rank];
    auto [Seconds, Pieces] = Lanes[Rank].Costs[Number];
    if (Node.Resource == "network")
      return {Seconds};
    if (isInBuilder(Node))
      return {.Seconds = Seconds,
              .Rank = Rank,
              .BorrowsThread =
                  OnCpu && Own.Build.Count == 0 && !buildsBetweenSteps(Own),
              .Yields = Own.Build.Yield};
    if (!OnCpu)
      return {Node.Resource == "device"
                  ? Seconds / Of.Where.ofRank(Rank).DeviceSpeed
                  : Seconds};
    return {Seconds, Rank, NodeCosts::widthOf(Pieces, Own.Threads),
            Own.Threads};
  }

  void addNode(size_t Number) {
    const StepNode &Node = Of.Graph.nodes()[Number];
    std::vector<SimulatedTask> OfRanks;
    SimulatedTask AllHaveCome;
    for (int Rank = 0; Rank < std::ssize(Lanes); ++Rank) {
      SimulatedTask &Task = OfRanks.emplace_back(taskFor(Number, Rank));
      Task.After = {queueOf(Node, Rank)};
      if (!isInBuilder(Node))
        Task.After.push_back(Lanes[Rank].Step);
      for (size_t Before : Node.After)
        Task.After.push_back(Lanes[Rank].TaskOfNode[Before]);
      AllHaveCome.After.insert(AllHaveCome.After.end(), Task.After.begin(),
                               Task.After.end());
    }
    if (RanksWait && Node.Resource == "network")
      for (size_t Meeting = add(AllHaveCome); SimulatedTask &Task : OfRanks)
        Task.After = {Meeting};
    for (int Rank = 0; Rank < std::ssize(Lanes); ++Rank) {
      size_t Added = add(std::move(OfRanks[Rank]));
      queueOf(Node, Rank) = Lanes[Rank].TaskOfNode[Number] = Added;
      if (Node.Kind == "copy")
        Lanes[Rank].Sent.push_back(Added);
    }
  }

  const Forecast &Of;
  std::span<const RankChoice> Choices;
  bool RanksWait, OnCpu;
  std::vector<Lane> Lanes;
};

} // namespace

std::vector<RankChoice> Forecast::choicesOf(const PlacementFile &File,
                                            int Threads) const {
  const int Ranks = Main.peers().Self.Size;
  const bool IsRemote =
      Main.feeder() && Main.feeder()->source().fetchesRemotely();
  std::vector<RankChoice> Choices;
  for (int Rank = 0; Rank < Ranks; ++Rank) {
    const RankPlaces &Asked = File.of(Rank);
    const HostMachine &Host = Where.ofRank(Rank);
    int Own = Asked.KernelThreads.value_or(
        Threads > 0 ? Threads : std::max(Host.Cores / Host.Ranks, 1));
    int Usual = BuildThreads::usualCount(Main.device().isHost(), Own);
    Choices.push_back({Own, BuildThreads::choose(Asked.Tasks, Usual, IsRemote),
                       Asked.Tasks.OverlapsSums,
                       File.Shares.empty() ? 1.0 / Ranks : File.Shares[Rank]});
  }
  return Choices;
}

std::vector<double> Forecast::run(std::span<const RankChoice> Choices,
                                  bool RanksWait) const {
  // Builders finish their batches in bursts, so whole rounds of them are timed.
  // Queues fill in the stretch before, and drain in the stretch after.
  int64_t Round = 1, Stretch = 4;
  for (const RankChoice &Each : Choices) {
    Round = std::max<int64_t>(Round, Each.Build.Count);
    Stretch = std::max<int64_t>(Stretch, Each.Build.Ahead + 1);
  }
  Stretch = divideUp(Stretch, Round) * Round;
  StepUnroller Steps(*this, Costs, Choices, RanksWait);
  for (int64_t Step = 0; Step < 4 * Stretch; ++Step)
    Steps.addStep();
  std::vector<double> Ends = simulate(Steps.Tasks, Where), Seconds;
  for (int Rank = 0; Rank < std::ssize(Choices); ++Rank)
    Seconds.push_back((Ends[Steps.endOf(Rank, (3 * Stretch) - 1)] -
                       Ends[Steps.endOf(Rank, Stretch - 1)]) /
                      static_cast<double>(2 * Stretch));
  return Seconds;
}

double Forecast::stepSeconds(std::span<const RankChoice> Choices) const {
  return std::ranges::max(run(Choices, /*RanksWait=*/true));
}

} // namespace gnnc
