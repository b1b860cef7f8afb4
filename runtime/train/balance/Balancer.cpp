#include "runtime/train/balance/Balancer.h"

#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"
#include "runtime/train/placement/Checks.h"
#include "runtime/train/placement/JsonInput.h"

#include <fcntl.h>
#include <fmt/format.h>
#include <unistd.h>

#include <algorithm>
#include <numeric>

namespace gnnc {

/// The CPU times every step. A timed step slows a GPU, so it times only the
/// last before each decision.
static constexpr int64_t StepsBetweenOnCpu = 8, StepsBetweenOnGpu = 64;
/// A policy may give a rank this many times the largest first share.
static constexpr double MostGrowth = 2;

static std::vector<double> equalShares(int Ranks) {
  std::vector<double> Shares(Ranks, 1.0 / Ranks);
  return Shares;
}

// Neighbours work out the end between them alike, and the last end is 1.
static BatchShare stretchOf(std::span<const double> Shares, int Rank) {
  auto Before = [&](size_t End) {
    return std::accumulate(Shares.begin(), Shares.begin() + End, 0.0);
  };
  double Total = Before(Shares.size());
  return {Before(Rank) / Total, Before(Rank + 1) / Total};
}

Balancer::Balancer(Workspace &Shared, Balancing Given,
                   std::vector<double> Shares)
    : Shared(Shared), Peers(*Shared.Peers), Asked(std::move(Given)),
      IsLogged(moves() || !Shares.empty()) {
  if (Asked.Every == 0)
    Asked.Every =
        Shared.Target.isHost() ? StepsBetweenOnCpu : StepsBetweenOnGpu;
  if (Shares.empty())
    Shares = equalShares(Peers.Self.Size);
  if (decides())
    Log.LargestShare = std::min(MostGrowth * std::ranges::max(Shares), 1.0);
  Log.Decisions = {ShareDecision::make(0, std::move(Shares))};
  if (!Asked.Replayed.empty())
    Log =
        ShareLog::parse(readSmallFile(Asked.Replayed), Asked.Replayed.string());
  Shared.Shares.reset();
  if (IsLogged)
    sizeBuffers();
}

// A GPU's rounding depends on these sizes, so a replay must find the same.
void Balancer::sizeBuffers() {
  OwnShares Own{.Most = Log.LargestShare.value_or(0)};
  for (const ShareDecision &Each : Log.Decisions) {
    if (!suitsRanks(Each))
      continue;
    Own.From.try_emplace(0, stretchOf(Each.Shares, Peers.Self.Rank));
    Own.Most = std::max(Own.Most, Each.Shares[Peers.Self.Rank]);
  }
  if (Own.From.empty())
    throw Error(fmt::format("{} has shares for {} ranks, and this run has {}",
                            Asked.Replayed.string(),
                            Log.Decisions[0].Shares.size(), Peers.Self.Size));
  Own.Usual = Own.at(0);
  Shared.Shares = std::move(Own);
}

void Balancer::check(const Runner &Main) const {
  if (std::string Why = whySharesAreFixed(Main); moves() && !Why.empty())
    throw Error(fmt::format("{}: shares cannot move, because {}",
                            decides() ? "--balance" : "--replay-shares", Why));
}

/// Rank 0 reads it for all. A kill may have left half a line at its end.
static std::string readOldLog(const std::filesystem::path &Path, Ranks &Peers) {
  std::string Text;
  if (Peers.leads() && !Path.empty() && std::filesystem::exists(Path))
    Text = readSmallFile(Path);
  Text.resize(Text.rfind('\n') + 1);
  return Peers.gatherBytes(Text)[0];
}

void Balancer::start(Runner &Main, int64_t Step,
                     const std::filesystem::path &OldLog,
                     std::set<std::string> Waits) {
  Trainer = &Main;
  Collectives = std::move(Waits);
  std::vector<std::string> All = Peers.gatherBytes(Log.text());
  if (std::ranges::count(All, All[0]) != std::ssize(All))
    throw Error("the ranks' copies of the placement or of the log to replay "
                "give different shares");
  ShareLog Old{{}, {ShareDecision::make(0, equalShares(Peers.Self.Size))}};
  std::string Text = readOldLog(OldLog, Peers);
  if (!Text.empty())
    Old = ShareLog::parse(Text, OldLog.string());
  IsLogged |= !Text.empty();

  // A policy goes on from where it was, and any later decision is void.
  ShareDecision Now = Log.at(Step);
  if (const ShareDecision &Last = Old.at(Step);
      decides() && !Text.empty() && suitsRanks(Last) &&
      findFaultInShares(Last.Shares, Log.LargestShare.value_or(1)).empty())
    Now = Last;
  std::vector<ShareDecision> Coming = {
      Now.Step == Step ? Now : ShareDecision::make(Step, Now.Shares)};
  for (const ShareDecision &Each : Log.Decisions)
    if (Each.Step > Step)
      Coming.push_back(Each);
  Log.Decisions = std::move(Old.Decisions);
  std::erase_if(Log.Decisions, [&](auto &Each) { return Each.Step >= Step; });
  for (const ShareDecision &Each : Coming) {
    if (!suitsRanks(Each))
      throw Error(fmt::format(
          "{} has shares for {} ranks at step {}, and this run has {}",
          Asked.Replayed.string(), Each.Shares.size(), Each.Step,
          Peers.Self.Size));
    adopt(Each);
  }

  if (!Asked.Policy.empty() && !decides())
    note("a lone rank takes every row, so --balance has nothing to do");
  if (!decides())
    return;
  const Feeder &Batches = *Main.feeder();
  Delay = std::ranges::max(Peers.gatherOne(
      Batches.buildsOnDevice() ? 0 : Batches.buildThreads().Ahead));
  if (Peers.leads())
    Policy = Asked.Policy == Balancing::BySpeed ? policyOfSpeed()
                                                : loadPolicy(Asked.Policy);
}

void Balancer::adopt(const ShareDecision &Next) {
  if (Shared.Shares)
    Shared.Shares->From[Next.Step] = stretchOf(Next.Shares, Peers.Self.Rank);
  if (!Log.Decisions.empty() && Log.Decisions.back().Shares == Next.Shares)
    return;
  Log.Decisions.push_back(Next);
  if (LogFile && !LogFile.write(Next.Line))
    throwSystemError("cannot write " + LogPath.string());
}

void Balancer::openLog(const std::filesystem::path &Path) {
  if (!IsLogged)
    return;
  writeFileAtomically(LogPath = Path, Log.text());
  LogFile = OpenFile(open(Path.c_str(), O_WRONLY | O_APPEND | O_CLOEXEC));
  if (!LogFile)
    throwSystemError("cannot write " + Path.string());
}

void Balancer::syncLog() const {
  if (LogFile && fsync(LogFile.Number) != 0 && errno != EINVAL)
    throwSystemError("cannot write " + LogPath.string());
}

void Balancer::startPass(int64_t Step) {
  if (Shared.Shares)
    Shared.Shares->PassStart = Step;
}

void Balancer::step(int64_t Step, const std::function<void()> &Run) {
  bool IsDue = (Step + 1) % Asked.Every == 0;
  if (!decides() || !(IsDue || Shared.Target.isHost()))
    return Run();
  measure(Run);
  if (IsDue)
    decide(Step + 1);
}

// A wait for the next batch counts as work, since it too grows with the share.
// So does coming back late from a sum: a rank that shares its core lets the
// other process run there, and would seem faster than it is.
void Balancer::measure(const std::function<void()> &Run) {
  Spans.Spans.clear();
  Trace *Outer = Trainer->Timing;
  Trace &Into = Outer ? *Outer : Spans;
  size_t Earlier = Into.Spans.size();
  Trainer->Timing = &Into;
  Shared.Target.finish();
  double LateBefore = Peers.SecondsLate;
  Stopwatch Watch;
  Run();
  Load.BusySeconds += Watch.seconds() + Peers.SecondsLate - LateBefore;
  Trainer->Timing = Outer;
  for (const Trace::Span &Span : std::span(Into.Spans).subspan(Earlier))
    if (Collectives.contains(Span.Id))
      Load.BusySeconds -= Span.End - Span.Start;
  Load.Rows += Trainer->feeder()->ownRows();
}

void Balancer::decide(int64_t Step) {
  std::vector<GnncRankLoad> Loads = Peers.gatherOne(std::exchange(Load, {}));
  std::vector<double> Shares = Log.Decisions.back().Shares;
  if (Policy)
    Policy({Peers.Self.Size, Loads.data(), Step, Step + Delay,
            Log.LargestShare.value_or(1)},
           Shares);
  Shares = Peers.gather(
      std::span<const double>(Shares).first(Policy ? Shares.size() : 0));
  if (Shares != Log.Decisions.back().Shares)
    adopt(ShareDecision::make(Step + Delay, std::move(Shares), Loads));
}

} // namespace gnnc
