#include "runtime/train/forecast/Simulation.h"

#include <algorithm>
#include <limits>

namespace gnnc {
namespace {

struct RunningTask {
  size_t Number;
  double Left, Rate = 0;
};

/// The threads of a machine that are ready.
struct CoreDemand {
  double Normal = 0, Yielding = 0;
};

/// The work that one such thread does in a second.
double rateOfThread(const HostMachine &Host, CoreDemand Ready, bool Yields) {
  double Cores = Host.Cores;
  double Busy = std::clamp(Ready.Normal + Ready.Yielding, 1.0, Cores);
  double Load = Cores > 1 ? (Busy - 1) / (Cores - 1) : 0;
  double Part =
      Yields ? (Cores - Ready.Normal) / Ready.Yielding : Cores / Ready.Normal;
  return std::clamp(Part, 0.0, 1.0) * Host.Speed *
         (1 + (Load * (Host.LoadedSpeed - 1)));
}

void setRates(std::span<const SimulatedTask> Tasks, const Machines &Where,
              std::span<RunningTask> Running) {
  std::vector<int> Borrowed(Where.HostOfRank.size());
  for (const RunningTask &Each : Running)
    if (Tasks[Each.Number].BorrowsThread)
      ++Borrowed[Tasks[Each.Number].Rank];
  auto WidthOf = [&](const SimulatedTask &Task) {
    return Task.PoolThreads == 0
               ? Task.Width
               : std::min<double>(Task.Width,
                                  Task.PoolThreads - Borrowed[Task.Rank]);
  };
  std::vector<CoreDemand> Ready(Where.Hosts.size());
  for (const RunningTask &Each : Running)
    if (const SimulatedTask &Task = Tasks[Each.Number]; Task.Rank >= 0) {
      CoreDemand &Own = Ready[Where.HostOfRank[Task.Rank]];
      (Task.Yields ? Own.Yielding : Own.Normal) += WidthOf(Task);
    }
  for (RunningTask &Each : Running) {
    const SimulatedTask &Task = Tasks[Each.Number];
    Each.Rate =
        Task.Rank < 0
            ? 1
            : WidthOf(Task) * rateOfThread(Where.ofRank(Task.Rank),
                                           Ready[Where.HostOfRank[Task.Rank]],
                                           Task.Yields);
  }
}

} // namespace

// Rates change only when a task ends, so time jumps from one end to the next.
std::vector<double> simulate(std::span<const SimulatedTask> Tasks,
                             const Machines &Where) {
  std::vector<std::vector<size_t>> Followers(Tasks.size());
  std::vector<size_t> Awaited;
  std::vector<RunningTask> Running, Next;
  for (size_t Number = 0; Number < Tasks.size(); ++Number) {
    for (size_t Before : Tasks[Number].After)
      Followers[Before].push_back(Number);
    if (Awaited.emplace_back(Tasks[Number].After.size()) == 0)
      Running.push_back({Number, Tasks[Number].Seconds});
  }
  auto TimeLeft = [](const RunningTask &Each) {
    return Each.Rate > 0 ? Each.Left / Each.Rate
                         : std::numeric_limits<double>::infinity();
  };
  std::vector<double> Ends(Tasks.size());
  for (double Now = 0; !Running.empty(); Running.swap(Next)) {
    setRates(Tasks, Where, Running);
    double Jump = TimeLeft(std::ranges::min(Running, {}, TimeLeft));
    Now += Jump;
    Next.clear();
    for (const RunningTask &Each : Running) {
      if (TimeLeft(Each) > Jump) {
        Next.push_back(
            {Each.Number, std::max(Each.Left - (Jump * Each.Rate), 0.0)});
        continue;
      }
      Ends[Each.Number] = Now;
      for (size_t Follower : Followers[Each.Number])
        if (--Awaited[Follower] == 0)
          Next.push_back({Follower, Tasks[Follower].Seconds});
    }
  }
  return Ends;
}

} // namespace gnnc
