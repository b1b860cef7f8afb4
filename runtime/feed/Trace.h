#ifndef GNNC_RUNTIME_FEED_TRACE_H
#define GNNC_RUNTIME_FEED_TRACE_H

#include "runtime/device/Device.h"
#include "runtime/support/Stopwatch.h"

namespace gnnc {

/// When each node of the step's graph ran.
struct Trace {
  struct Span {
    std::string Id;
    double Start, End;
  };

  /// Waits for the device on both sides of `Queue`, so nothing overlaps it.
  template <typename Function>
  void time(Device &Target, const std::string &Id, const Function &Queue) {
    Target.finish();
    Target.beginRange(Id);
    double Start = secondsNow();
    Queue();
    Target.finish();
    Spans.push_back({Id, Start, secondsNow()});
    Target.endRange();
  }

  std::vector<Span> Spans;
};

/// Where a pass's time went. Sampling and gathering run beside the step; the
/// others are the main thread's.
struct StageSeconds {
  double Sample = 0, Gather = 0, Copy = 0, Wait = 0;
  /// What its batches fetched from other ranks, and in how many exchanges.
  int64_t FetchedBytes = 0, FetchRounds = 0;
};

} // namespace gnnc

#endif
