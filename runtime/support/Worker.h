#ifndef GNNC_RUNTIME_SUPPORT_WORKER_H
#define GNNC_RUNTIME_SUPPORT_WORKER_H

#include <condition_variable>
#include <functional>
#include <mutex>
#include <thread>

namespace gnnc {

/// A thread that does one job at a time, and sleeps in between.
class Worker {
public:
  Worker() : Thread([this] { work(); }) {}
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
  std::thread Thread;
};

} // namespace gnnc

#endif
