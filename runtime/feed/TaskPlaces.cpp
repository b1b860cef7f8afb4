#include "runtime/feed/TaskPlaces.h"

#include <algorithm>

namespace gnnc {

// A CPU step keeps its threads busy, and one of them builds the next batch. A
// GPU leaves them all free.
int BuildThreads::usualCount(bool KernelsOnHost, int Threads) {
  constexpr int Most = 8;
  return KernelsOnHost ? std::min(Threads / 6, Most)
                       : std::clamp(Threads - 1, 1, Most);
}

BuildThreads BuildThreads::choose(const TaskPlaces &Asked, int UsualCount,
                                  bool FetchesRemotely) {
  // A batch that waits for other ranks is sometimes late.
  constexpr int RemoteAhead = 2;
  if (FetchesRemotely)
    return {1, Asked.Ahead.value_or(RemoteAhead), Asked.BuildersYield};
  int Count = Asked.Ahead ? std::min(UsualCount, *Asked.Ahead) : UsualCount;
  if (Asked.BuildersYield || Asked.Ahead > 1)
    Count = std::max(Count, 1);
  Count = Asked.Builders.value_or(Count);
  return {Count, Asked.Ahead.value_or(std::max(Count, 1)), Asked.BuildersYield};
}

} // namespace gnnc
