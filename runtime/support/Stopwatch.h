#ifndef GNNC_RUNTIME_SUPPORT_STOPWATCH_H
#define GNNC_RUNTIME_SUPPORT_STOPWATCH_H

#include <chrono>

namespace gnnc {

/// Seconds on a clock that never goes back, and that one machine's processes
/// share.
inline double secondsNow() {
  return std::chrono::duration<double>(
             std::chrono::steady_clock::now().time_since_epoch())
      .count();
}

class Stopwatch {
public:
  double seconds() const { return secondsNow() - Start; }

private:
  double Start = secondsNow();
};

} // namespace gnnc

#endif
