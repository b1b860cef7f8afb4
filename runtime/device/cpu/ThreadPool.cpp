#include "runtime/device/cpu/ThreadPool.h"

#include "runtime/support/Error.h"

#include <emmintrin.h>
#include <sched.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <algorithm>
#include <chrono>
#include <utility>

namespace gnnc {
namespace {

/// Longer than the gaps within a step, and shorter than a time slice.
constexpr std::chrono::microseconds SpinTime{500};
constexpr int PausesPerYield = 256;

/// Yields now and then, in case the awaited thread needs this core.
template <typename Predicate> void spinUntil(const Predicate &Done) {
  for (int Pauses = 1; !Done(); ++Pauses) {
    _mm_pause();
    if (Pauses == PausesPerYield) {
      sched_yield();
      Pauses = 0;
    }
  }
}

/// The main thread's stack grows on demand, up to this limit.
void raiseStackLimit() {
  rlimit Limit{};
  if (syscall(SYS_gettid) != getpid() || getrlimit(RLIMIT_STACK, &Limit) != 0 ||
      Limit.rlim_cur >= Worker::StackBytes)
    return;
  Limit.rlim_cur = std::min<rlim_t>(Worker::StackBytes, Limit.rlim_max);
  setrlimit(RLIMIT_STACK, &Limit);
}

} // namespace

ThreadPool::ThreadPool(int Threads) : Shares(std::max(Threads, 1)) {
  raiseStackLimit();
  try {
    for (size_t Thread = 1; Thread < Shares.size(); ++Thread)
      Workers.emplace_back().start([this, Thread] { work(Thread); });
  } catch (const Error &Problem) {
    stop();
    throw Error("cannot start " + std::to_string(Threads) +
                " threads; lower --threads (" + Problem.what() + ")");
  }
}

ThreadPool::~ThreadPool() { stop(); }

void ThreadPool::stop() {
  Stopping = true;
  wakeWorkers();
  Workers.clear();
}

void ThreadPool::run(int64_t Tasks, const void *Context,
                     TaskFunction Function) {
  if (Team && size() != Team->size())
    Shares = std::vector<Share>(Team->size());
  if (!Team && (Tasks <= 1 || Workers.empty())) {
    for (int64_t Task = 0; Task < Tasks; ++Task)
      Function(Context, Task);
    return;
  }
  JobFunction = Function;
  JobContext = Context;
  Unfinished.store(Tasks, std::memory_order_relaxed);
  int64_t Threads = size();
  int64_t Begin = 0;
  for (int64_t Thread = 0; Thread < Threads; ++Thread) {
    int64_t End = (Tasks * (Thread + 1) + Threads - 1) / Threads;
    Shares[Thread].End = End;
    Shares[Thread].Left.store(End - Begin, std::memory_order_release);
    Begin = End;
  }
  if (Team)
    return Team->run(Tasks <= 1 ? 1 : size(),
                     [this](int Thread) { claimTasks(Thread); });
  wakeWorkers();
  claimTasks(0);
  spinUntil([&] { return Unfinished.load(std::memory_order_acquire) == 0; });
}

void ThreadPool::claimTasks(size_t Thread) {
  int64_t Done = 0;
  for (size_t Step = 0; Step < Shares.size(); ++Step) {
    Share &From = Shares[(Thread + Step) % Shares.size()];
    while (From.Left.load(std::memory_order_relaxed) > 0) {
      // A claim keeps the job alive, so the job is read only after one.
      int64_t Left = From.Left.fetch_sub(1, std::memory_order_acquire);
      if (Left <= 0)
        break;
      JobFunction(JobContext, From.End - Left);
      ++Done;
    }
  }
  if (Done > 0)
    Unfinished.fetch_sub(Done, std::memory_order_release);
}

void ThreadPool::overlap(const std::function<void()> &Main,
                         const std::function<void()> &Side) {
  SideDone = false;
  SideJob = &Side;
  wakeWorkers();
  std::exception_ptr MainError;
  try {
    Main();
  } catch (...) {
    MainError = std::current_exception();
  }
  claimSideJob();
  spinUntil([&] { return SideDone.load(); });
  std::exception_ptr Failure = std::exchange(SideError, nullptr);
  if (MainError || Failure)
    std::rethrow_exception(MainError ? MainError : Failure);
}

void ThreadPool::claimSideJob() {
  if (!SideJob.load(std::memory_order_relaxed))
    return;
  const std::function<void()> *Job = SideJob.exchange(nullptr);
  if (!Job)
    return;
  try {
    (*Job)();
  } catch (...) {
    SideError = std::current_exception();
  }
  SideDone = true;
}

void ThreadPool::work(size_t Thread) {
  while (true) {
    uint64_t Seen = Generation;
    if (Stopping)
      return;
    claimSideJob();
    claimTasks(Thread);
    awaitChange(Seen);
  }
}

void ThreadPool::wakeWorkers() {
  ++Generation;
  if (Sleepers == 0)
    return;
  std::scoped_lock Lock(SleepLock);
  Wake.notify_all();
}

void ThreadPool::awaitChange(uint64_t Seen) {
  auto Changed = [&] { return Generation != Seen; };
  auto Deadline = std::chrono::steady_clock::now() + SpinTime;
  unsigned Polls = 0;
  spinUntil([&] {
    return Changed() || (++Polls % PausesPerYield == 0 &&
                         std::chrono::steady_clock::now() > Deadline);
  });
  if (Changed())
    return;
  std::unique_lock Lock(SleepLock);
  ++Sleepers;
  Wake.wait(Lock, Changed);
  --Sleepers;
}

} // namespace gnnc
