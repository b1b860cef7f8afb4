// A pool for launches that last microseconds.

#ifndef GNNC_RUNTIME_DEVICE_CPU_THREADPOOL_H
#define GNNC_RUNTIME_DEVICE_CPU_THREADPOOL_H

#include "runtime/device/cpu/BorrowedTeam.h"
#include "runtime/support/Worker.h"

#include <atomic>
#include <condition_variable>
#include <cstdint>
#include <deque>
#include <exception>
#include <functional>
#include <mutex>
#include <optional>
#include <vector>

namespace gnnc {

/// Each thread starts on its own run of tasks, so that the same rows meet the
/// same cache in every launch, and then helps the others. The caller works too,
/// and never waits for a thread that holds no task. Tasks must not throw.
class ThreadPool {
public:
  /// `Threads` includes the caller.
  explicit ThreadPool(int Threads);
  /// Starts no threads. Two pools that spin would take cores from each other.
  explicit ThreadPool(const OpenMp &Threads)
      : Shares(1), Team(std::in_place, Threads) {}
  ~ThreadPool();

  int size() const { return static_cast<int>(Shares.size()); }

  /// Calls `Body(Task)` once for each task below `Tasks`, and waits for all.
  template <typename Function>
  void forEach(int64_t Tasks, const Function &Body) {
    run(Tasks, &Body, [](const void *Context, int64_t Task) {
      (*static_cast<const Function *>(Context))(Task);
    });
  }

  /// Calls `Main` while one worker, if any is free, calls `Side`. Both may
  /// throw, and only `Main` may use the pool.
  void overlap(const std::function<void()> &Main,
               const std::function<void()> &Side);

private:
  using TaskFunction = void (*)(const void *Context, int64_t Task);

  /// One thread's run of tasks: those from `End - Left` to `End`.
  struct alignas(128) Share {
    std::atomic<int64_t> Left = 0;
    int64_t End = 0;
  };

  void run(int64_t Tasks, const void *Context, TaskFunction Function);
  void work(size_t Thread);
  void claimTasks(size_t Thread);
  void claimSideJob();
  void wakeWorkers();
  void awaitChange(uint64_t Seen);
  void stop();

  std::vector<Share> Shares;
  std::deque<Worker> Workers;
  std::optional<BorrowedTeam> Team;

  alignas(128) std::atomic<uint64_t> Generation = 0;
  TaskFunction JobFunction = nullptr;
  const void *JobContext = nullptr;
  std::atomic<bool> Stopping = false;
  std::atomic<const std::function<void()> *> SideJob = nullptr;

  alignas(128) std::atomic<int64_t> Unfinished = 0;
  std::atomic<bool> SideDone = false;
  std::exception_ptr SideError;

  alignas(128) std::atomic<int> Sleepers = 0;
  std::mutex SleepLock;
  std::condition_variable Wake;
};

} // namespace gnnc

#endif
