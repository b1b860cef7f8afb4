#include "runtime/train/forecast/NodeCosts.h"

#include "runtime/feed/RowBatches.h"
#include "runtime/support/Error.h"
#include "runtime/train/placement/Checks.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <numeric>
#include <set>

namespace gnnc {

/// A median would miss the slow steps, which count as much. The first steps
/// touch memory for the first time, so they are left out.
static double meanOnceWarm(std::span<const double> Seconds) {
  constexpr size_t ColdPart = 5;
  Seconds = Seconds.subspan((Seconds.size() + ColdPart - 2) / ColdPart);
  return std::accumulate(Seconds.begin(), Seconds.end(), 0.0) /
         static_cast<double>(Seconds.size());
}

NodeCosts::NodeCosts(const Runner &Main, const StepGraph &Graph,
                     const TraceFile &Traced, const Machines &Where)
    : Main(Main), Graph(Graph), Traced(Traced), Where(Where) {
  checkTrace();
  for (const TracedRank &Rank : Traced.Ranks) {
    std::vector<double> &Means = MeanSeconds.emplace_back();
    for (const StepNode &Node : Graph.nodes()) {
      bool IsTimed = !Node.Once && Node.Resource != "network";
      if (IsTimed && Rank.secondsOf(Node).empty())
        Traced.refuseWithout(Node);
      Means.push_back(IsTimed ? meanOnceWarm(Rank.secondsOf(Node)) : 0);
    }
  }
  runTrials();
}

void NodeCosts::checkTrace() const {
  const std::string Name = Traced.Path.string(), Why = whySharesAreFixed(Main);
  if (!Why.empty() && std::ssize(Traced.Ranks) != Main.peers().Self.Size)
    throw Error(fmt::format(
        "{0} is of {1} ranks, and says nothing of {2} unless you trace "
        "with --ranks {2}, because {3}",
        Name, Traced.Ranks.size(), Main.peers().Self.Size, Why));
  for (const TracedRank &Rank : Traced.Ranks) {
    if (!Rank.Setting)
      throw Error(Name + " does not say how its ranks ran; trace again");
    if ((Rank.Setting->Threads > 0) != Main.device().isHost())
      throw Error(Name + " is of another kind of device; give `plan` the "
                         "--device of the traced run");
    if (Why.empty() && Rank.Setting->Rows <= 0)
      throw Error(Name + " has a rank that had no rows; trace with equal "
                         "shares of larger batches");
  }
}

void NodeCosts::runTrials() {
  if (!whySharesAreFixed(Main).empty())
    return addTrial(0, Main.capacity());
  RowBatches &Order = *Main.feeder()->source().Order->divider();
  auto Batches = static_cast<double>(std::max<int64_t>(Order.arrange(0), 1));
  BatchRows = static_cast<double>(Order.rows().size()) / Batches;
  auto First = static_cast<double>(Order.whole(0).size());
  // Work is close to linear between these. A whole batch of many ranks might
  // not fit on one.
  std::set<double> Wanted;
  for (double OfEqual : {0.0, 0.5, 1.0, 1.5, 2.0})
    Wanted.insert(std::ceil(OfEqual * First / Main.peers().Self.Size));
  Wanted.insert(std::ceil(Traced.Ranks[0].Setting->Rows));
  for (double Rows : Wanted)
    if (Rows = std::min(Rows, First);
        Trials.empty() || Rows > Trials.back().Rows)
      addTrial(Rows, Main.feeder()->trialSizes(Rows / std::max(First, 1.0)));
}

void NodeCosts::addTrial(double Rows, const Sizes &Found) {
  // The CPU's own kernels hand out pieces of about this size.
  constexpr double PieceBytes = 32 << 10;
  double BuiltRows = 1;
  for (SetId Set : Main.program().Sets)
    if (Main.feeder() && Main.feeder()->source().varies(Set))
      BuiltRows += static_cast<double>(Found.Rows[Set]);
  Trial &Added = Trials.emplace_back(Rows);
  for (const StepNode &Node : Graph.nodes()) {
    Demand &Own = Added.Demands.emplace_back();
    auto Bytes = static_cast<double>(Node.Bytes);
    if (const plan::Step *Step = Node.Step) {
      StepCost Now = costOf(Main.plan(), Main.program(), *Step, Found);
      Own.Work += Now.inOperations();
      Bytes = static_cast<double>(Now.Bytes);
    } else if (Node.Kind != "update") {
      Own.Work = BuiltRows;
    }
    if (Node.Step && Node.Step->Kind == plan::StepKind::Launch)
      Own.Pieces = Node.Step->Tasks == plan::None
                       ? 1
                       : static_cast<double>(countOf(
                             Main.plan().Extents[Node.Step->Tasks], Found));
    else if (Node.Resource == "device")
      Own.Pieces = Bytes / PieceBytes;
  }
}

NodeCosts::Demand NodeCosts::demandAt(size_t Node, double Rows) const {
  if (Trials.size() == 1)
    return Trials[0].Demands[Node];
  auto Above = std::ranges::lower_bound(Trials.begin() + 1, Trials.end() - 1,
                                        Rows, {}, &Trial::Rows);
  const Trial &Below = Above[-1];
  double Along = (Rows - Below.Rows) / (Above->Rows - Below.Rows);
  const Demand &Low = Below.Demands[Node], &High = Above->Demands[Node];
  return {std::max(std::lerp(Low.Work, High.Work, Along), 1.0),
          std::lerp(Low.Pieces, High.Pieces, Along)};
}

double NodeCosts::widthOf(double Pieces, int Threads) {
  Pieces = std::max(std::round(Pieces), 1.0);
  return Pieces / std::ceil(Pieces / std::max(Threads, 1));
}

// Traced times on the network are mostly waits for slower ranks.
double NodeCosts::secondsOnNetwork(const StepNode &Node, const TracedRank &Own,
                                   double Growth) const {
  auto Ranks = static_cast<double>(Where.HostOfRank.size());
  auto Bytes = static_cast<double>(Node.Bytes);
  double Rounds = 1;
  if (Node.Kind == "all-reduce") {
    // A ring, which passes each piece on to be summed and then to be shared.
    Rounds = 2 * (Ranks - 1);
    Bytes *= Rounds / Ranks;
  } else if (Node.Id == "fetch") {
    Rounds = Own.Setting->FetchRounds;
    Bytes = Own.Setting->FetchedBytes * Growth;
  } else if (Node.Kind == "fetch") {
    Rounds = 2;
    Bytes *= (Ranks - 1) / Ranks;
  }
  return (Rounds * Where.Latency) + (Bytes / Where.Bandwidth);
}

NodeCosts::Cost NodeCosts::of(size_t Node, int Rank, double Share) const {
  const TracedRank &Own = tracedFor(Rank);
  Demand Then = demandAt(Node, Own.Setting->Rows),
         Now = demandAt(Node, Share * BatchRows);
  double Growth = Now.Work / Then.Work;
  if (const StepNode &Each = Graph.nodes()[Node]; Each.Resource == "network")
    return {secondsOnNetwork(Each, Own, Growth)};
  return {MeanSeconds[Rank % MeanSeconds.size()][Node] * Growth *
              widthOf(Then.Pieces, Own.Setting->Threads),
          Now.Pieces};
}

} // namespace gnnc
