#ifndef GNNC_IMPORTER_SUPPORT_PROGRESS_H
#define GNNC_IMPORTER_SUPPORT_PROGRESS_H

#include <chrono>
#include <string_view>

namespace gnnc::importer {

/// Shows on standard error what is being done: in one changing line on a
/// terminal, and otherwise in a line every few seconds.
class Progress {
public:
  /// The rows between two calls of `show`.
  static constexpr int64_t Stride = 1 << 16;

  explicit Progress(bool Quiet);
  Progress(const Progress &) = delete;
  Progress &operator=(const Progress &) = delete;
  ~Progress() { clear(); }

  void show(std::string_view Doing, std::string_view Table, int64_t Rows = 0);
  void clear();

private:
  using Clock = std::chrono::steady_clock;

  bool Quiet, Terminal, Showing = false;
  Clock::time_point Start = Clock::now(), Last = Start;
};

} // namespace gnnc::importer

#endif
