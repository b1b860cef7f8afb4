#ifndef GNNC_RUNTIME_SUPPORT_PROGRESSLINE_H
#define GNNC_RUNTIME_SUPPORT_PROGRESSLINE_H

#include <chrono>
#include <string_view>

namespace gnnc {

/// Shows on standard error what is being done: in one changing line on a
/// terminal, and otherwise in a line every few seconds.
class ProgressLine {
public:
  /// The rows between two calls of `show`.
  static constexpr int64_t Stride = 1 << 16;

  explicit ProgressLine(bool Quiet);
  ProgressLine(const ProgressLine &) = delete;
  ProgressLine &operator=(const ProgressLine &) = delete;
  ~ProgressLine() { clear(); }

  /// With no `Rows` it is a new step, which after the first second always
  /// shows.
  void show(std::string_view Doing, std::string_view What, int64_t Rows = 0);
  void clear();

private:
  using Clock = std::chrono::steady_clock;

  bool Quiet, Terminal, Showing = false;
  Clock::time_point Start = Clock::now(), Last = Start;
};

} // namespace gnnc

#endif
