// Streams that run their work as late as CUDA allows.

#ifndef GNNC_TEST_CUDA_SIM_DRIVER_STREAM_H
#define GNNC_TEST_CUDA_SIM_DRIVER_STREAM_H

#include <cstdint>
#include <deque>
#include <functional>
#include <optional>
#include <vector>

namespace gnnc::sim {

using Work = std::function<void()>;

struct Graph {
  std::vector<Work> Nodes;
};

class Stream {
public:
  struct Capture {
    Graph Captured;
    /// Whether calls that could synchronise are allowed elsewhere meanwhile.
    bool Relaxed = false;
    bool Invalidated = false;
  };

  /// Adds to the graph under capture, or else to the queue.
  void enqueue(Work Next);
  /// The amount of work ever queued, which marks the stream's current end.
  [[nodiscard]] uint64_t end() const { return Started + Queue.size(); }
  [[nodiscard]] bool reached(uint64_t Mark) const { return Started >= Mark; }
  void runUntil(uint64_t Mark);
  /// Spoils the capture, if there is one, and then throws.
  void forbidCapture(const char *Message);

  std::optional<Capture> Capturing;

private:
  std::deque<Work> Queue;
  uint64_t Started = 0;
};

} // namespace gnnc::sim

#endif
