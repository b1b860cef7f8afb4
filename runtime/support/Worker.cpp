#include "runtime/support/Worker.h"

#include "runtime/support/Error.h"

#include <utility>

namespace gnnc {

Worker::Worker() {
  pthread_attr_t Attributes;
  pthread_attr_init(&Attributes);
  pthread_attr_setstacksize(&Attributes, StackBytes);
  auto Start = [](void *Self) -> void * {
    static_cast<Worker *>(Self)->work();
    return nullptr;
  };
  const int Status = pthread_create(&Thread, &Attributes, Start, this);
  pthread_attr_destroy(&Attributes);
  errno = Status;
  if (Status != 0)
    throwSystemError("cannot start a thread");
}

Worker::~Worker() {
  {
    const std::scoped_lock Guard(Lock);
    Stopping = true;
  }
  Changed.notify_all();
  pthread_join(Thread, nullptr);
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
