#ifndef GNNC_RUNTIME_SUPPORT_WORKER_H
#define GNNC_RUNTIME_SUPPORT_WORKER_H

#include <pthread.h>

#include <condition_variable>
#include <functional>
#include <mutex>

namespace gnnc {

/// A thread that does one job at a time, and sleeps in between. Its stack is
/// large enough for kernels.
class Worker {
public:
  /// Twice what the ABI promises to kernels.
  static constexpr size_t StackBytes = size_t{8} << 20;

  Worker();
  ~Worker();

  /// Comes after `wait`, unless it is the first job.
  void start(std::function<void()> Next);
  /// Throws what the job threw.
  void wait();

private:
  void work();

  std::mutex Lock;
  std::condition_variable Changed;
  std::function<void()> Job;
  std::exception_ptr Failure;
  bool Stopping = false;
  pthread_t Thread{};
};

} // namespace gnnc

#endif
