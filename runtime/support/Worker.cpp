#include "runtime/support/Worker.h"

#include <utility>

namespace gnnc {

Worker::~Worker() {
  {
    const std::scoped_lock Guard(Lock);
    Stopping = true;
  }
  Changed.notify_all();
  Thread.join();
}

void Worker::start(std::function<void()> Next) {
  const std::scoped_lock Guard(Lock);
  Job = std::move(Next);
  Changed.notify_all();
}

void Worker::wait() {
  std::unique_lock Guard(Lock);
  Changed.wait(Guard, [&] { return !Job; });
  if (Failure)
    std::rethrow_exception(std::exchange(Failure, nullptr));
}

void Worker::work() {
  std::unique_lock Guard(Lock);
  while (true) {
    Changed.wait(Guard, [&] { return Job || Stopping; });
    if (Stopping)
      return;
    Guard.unlock();
    try {
      Job();
    } catch (...) {
      Failure = std::current_exception();
    }
    Guard.lock();
    Job = nullptr;
    Changed.notify_all();
  }
}

} // namespace gnnc
