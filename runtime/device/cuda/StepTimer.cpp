#include "runtime/device/cuda/StepTimer.h"

#include <algorithm>
#include <cmath>

namespace gnnc::cuda {

std::vector<double>
StepTimer::microseconds(int Count, const std::function<void(int)> &Queue) {
  // Starting a graph takes some microseconds, so a short step is repeated
  // within one until that hardly counts.
  constexpr double LongEnough = 200, MostRepeats = 32;
  // In a step this long, so do cold caches, and more runs would cost too much.
  constexpr double TimedOnce = 20'000;
  constexpr int Rounds = 3;
  // A collective or a copy on the other stream would slow some variants.
  Gpu.finish();
  std::vector<double> Cold = bestOf(1, 1, Count, Queue);
  double Least = std::ranges::min(Cold);
  if (Least > TimedOnce)
    return Cold;
  double Repeats =
      std::ceil(LongEnough / std::max(Least, LongEnough / MostRepeats));
  return bestOf(Rounds, static_cast<int>(Repeats), Count, Queue);
}

// Launched one by one, a short kernel would show the host's time and not its
// own. The variants take turns, so that a change of clock speed favours none.
std::vector<double> StepTimer::bestOf(int Rounds, int Repeats, int Count,
                                      const std::function<void(int)> &Queue) {
  std::vector<std::unique_ptr<Recording>> Graphs;
  for (int Variant = 0; Variant < Count; ++Variant)
    Graphs.push_back(Target.record([&Queue, Repeats, Variant] {
      for (int Run = 0; Run < Repeats; ++Run)
        Queue(Variant);
    }));
  std::vector<double> Best(Count, HUGE_VAL);
  for (int Round = 0; Round < Rounds; ++Round)
    for (int Variant = 0; Variant < Count; ++Variant)
      Best[Variant] =
          std::min(Best[Variant], timeReplay(*Graphs[Variant]) / Repeats);
  return Best;
}

double StepTimer::timeReplay(Recording &Work) {
  const Driver &Api = Gpu.api();
  Api.check(Api.EventRecord(Start.get(), Gpu.stream()), "time a kernel");
  Work.replay();
  Api.check(Api.EventRecord(End.get(), Gpu.stream()), "time a kernel");
  Api.check(Api.EventSynchronize(End.get()), "finish its work");
  float Milliseconds = 0;
  Api.check(Api.EventElapsedTime(&Milliseconds, Start.get(), End.get()),
            "time a kernel");
  return 1000.0 * Milliseconds;
}

} // namespace gnnc::cuda
