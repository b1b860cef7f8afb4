#include "runtime/train/forecast/Search.h"

#include "runtime/train/placement/Checks.h"

#include <algorithm>
#include <limits>

namespace gnnc {
namespace {

/// A choice must gain this much on a simpler one.
constexpr double WorthChanging = 1.01;

bool buildsOnHost(const Runner &Main) {
  return Main.feeder() && !Main.feeder()->buildsOnDevice();
}

/// From the simplest on, for a rank with so many cores.
std::vector<BuildThreads> waysToBuild(const Runner &Main, BuildThreads Now,
                                      int Cores) {
  constexpr int MostBuilders = 32;
  if (!buildsOnHost(Main))
    return {Now};
  if (Main.feeder()->source().fetchesRemotely())
    return {{1, Now.Ahead, false}, {1, Now.Ahead, true}};
  std::vector<BuildThreads> Ways = {{0, 1, false}};
  for (int Count = 1; Count <= std::min(Cores, MostBuilders);
       Count += (Count + 1) / 2)
    for (bool Yield : {false, true})
      Ways.push_back({Count, Count + 1, Yield});
  return Ways;
}

std::vector<RankChoice> candidatesFor(const Forecast &Model, int Rank,
                                      RankChoice Next) {
  const HostMachine &Host = Model.Where.ofRank(Rank);
  const int Cores = std::max(Host.Cores / Host.Ranks, 1);
  std::vector<RankChoice> All;
  for (BuildThreads Build : waysToBuild(Model.Main, Next.Build, Cores)) {
    Next.Build = Build;
    if (!Model.Main.device().isHost()) {
      All.push_back(Next);
      continue;
    }
    for (int Threads : {Cores / 2, Cores - Build.Count, Cores}) {
      Next.Threads = std::max(Threads, 1);
      All.push_back(Next);
    }
  }
  return All;
}

/// Machines affect each other only by waiting. So with no waits, one simulation
/// tries a candidate on every machine.
void chooseThreads(const Forecast &Model, std::vector<RankChoice> &Choices) {
  const std::vector<int> &HostOf = Model.Where.HostOfRank;
  std::vector<std::vector<RankChoice>> Candidates;
  size_t Most = 0;
  for (int Rank = 0; Rank < std::ssize(Choices); ++Rank)
    Most = std::max(
        Most, Candidates.emplace_back(candidatesFor(Model, Rank, Choices[Rank]))
                  .size());
  std::vector<double> Best(Model.Where.Hosts.size(),
                           std::numeric_limits<double>::infinity());
  for (size_t Turn = 0; Turn < Most; ++Turn) {
    std::vector<RankChoice> Tried;
    for (const std::vector<RankChoice> &Own : Candidates)
      Tried.push_back(Own[std::min(Turn, Own.size() - 1)]);
    std::vector<double> Seconds = Model.secondsAlone(Tried), Now(Best.size());
    for (size_t Rank = 0; Rank < Tried.size(); ++Rank)
      Now[HostOf[Rank]] = std::max(Now[HostOf[Rank]], Seconds[Rank]);
    for (size_t Rank = 0; Rank < Tried.size(); ++Rank)
      if (Now[HostOf[Rank]] * WorthChanging < Best[HostOf[Rank]])
        Choices[Rank] = Tried[Rank];
    for (size_t Host = 0; Host < Best.size(); ++Host)
      if (Now[Host] * WorthChanging < Best[Host])
        Best[Host] = Now[Host];
  }
}

/// Moves rows from the ranks that take longer, until all take about as long.
void chooseShares(const Forecast &Model, std::vector<RankChoice> &Choices) {
  constexpr int Turns = 12;
  constexpr double Shortest = 1e-12;
  std::vector<RankChoice> Tried = Choices;
  for (RankChoice &Each : Tried)
    Each.Share = 1.0 / static_cast<double>(Tried.size());
  std::vector<RankChoice> Equal = Tried;
  for (int Turn = 0; Turn < Turns; ++Turn) {
    std::vector<double> Seconds = Model.secondsAlone(Tried);
    double Total = 0;
    for (size_t Rank = 0; Rank < Tried.size(); ++Rank)
      Total += Tried[Rank].Share /= std::max(Seconds[Rank], Shortest);
    for (RankChoice &Each : Tried)
      Each.Share /= Total;
  }
  Choices = Model.stepSeconds(Tried) * WorthChanging < Model.stepSeconds(Equal)
                ? Tried
                : Equal;
}

} // namespace

// The best threads depend on a rank's rows, and its rows on its threads.
std::vector<RankChoice> searchPlacements(const Forecast &Model,
                                         std::vector<RankChoice> Start) {
  std::vector<RankChoice> Found = Start;
  chooseThreads(Model, Found);
  if (Found.size() > 1 && whySharesAreFixed(Model.Main).empty()) {
    chooseShares(Model, Found);
    chooseThreads(Model, Found);
    chooseShares(Model, Found);
  }
  return Model.stepSeconds(Found) <= Model.stepSeconds(Start) ? Found : Start;
}

PlacementFile spellChoices(const Runner &Main, const PlacementFile &Start,
                           std::span<const RankChoice> Choices) {
  PlacementFile File{.Ranks = {}, .ListsRanks = Choices.size() > 1};
  for (int Rank = 0; Rank < std::ssize(Choices); ++Rank) {
    auto &Keys = File.Ranks.emplace_back(Start.of(Rank)).Spelled;
    const RankChoice &Own = Choices[Rank];
    File.Shares.push_back(Own.Share);
    if (Main.device().isHost())
      Keys[{"kernels", "threads"}].Value = std::to_string(Own.Threads);
    if (!buildsOnHost(Main))
      continue;
    Keys[{"build", "threads"}].Value = std::to_string(Own.Build.Count);
    Keys[{"build", "ahead"}].Value = std::to_string(Own.Build.Ahead);
    Keys[{"build", "priority"}].Value =
        Own.Build.Yield ? "\"low\"" : "\"normal\"";
  }
  if (std::ranges::count(File.Shares, File.Shares[0]) == std::ssize(Choices))
    File.Shares.clear();
  return File;
}

} // namespace gnnc
