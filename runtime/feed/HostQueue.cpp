#include "runtime/feed/HostQueue.h"

#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"

#include <sys/resource.h>
#include <unistd.h>

namespace gnnc {

HostQueue::HostQueue(const BatchInputs &Wanted, const StagedFeatures *Staged,
                     BuildThreads Chosen, const OwnShares *Shares)
    : Source(Wanted.Source), Order(*Source.Order), Staged(Staged),
      Chosen(Chosen), Shares(Shares) {
  for (int I = 0; I < std::max(Chosen.Ahead, 1); ++I)
    Ring.emplace_back(Wanted);
  // All exist before any loops, so that a failure here can still end them.
  Threads.resize(Chosen.Count);
  for (Worker &Each : Threads)
    Each.start([this] { work(); });
}

HostQueue::~HostQueue() {
  clear();
  {
    const std::scoped_lock Guard(Lock);
    Stopping = true;
  }
  Changed.notify_all();
  Threads.clear();
}

void HostQueue::work() {
  constexpr int Nicest = 19;
  // On Linux each thread has a nice value of its own.
  if (Chosen.Yield && setpriority(PRIO_PROCESS, gettid(), Nicest) != 0)
    warn("cannot lower the priority of a thread that builds batches");
  std::exception_ptr Failure;
  std::unique_lock Guard(Lock);
  while (true) {
    Changed.wait(Guard, [&] { return Stopping || Claimed < First + Size; });
    if (Stopping)
      return;
    Batch &Next = Ring[Claimed++ % Ring.size()];
    ++AtWork;
    Guard.unlock();
    // After a failure, the other ranks are still within that batch.
    if (!Failure || !Source.fetchesRemotely()) {
      try {
        Failure = nullptr;
        build(Next);
      } catch (...) {
        Failure = std::current_exception();
      }
    }
    Guard.lock();
    --AtWork;
    Next.Failure = Failure;
    Next.IsDone = true;
    Changed.notify_all();
  }
}

bool HostQueue::startsWith(uint64_t Epoch, int64_t Number) {
  return Size > 0 && at(0).Epoch == Epoch && at(0).Request.Number == Number;
}

// Another rank may have started any batch that this one has queued.
void HostQueue::clear() {
  std::unique_lock Guard(Lock);
  if (Source.fetchesRemotely())
    Changed.wait(Guard, [&] { return Claimed == First + Size; });
  Claimed = First;
  Size = 0;
  Changed.wait(Guard, [&] { return AtWork == 0; });
}

int64_t HostQueue::startPass(uint64_t Epoch) {
  if (Order.shuffles() && startsWith(Epoch, 0))
    return at(0).InEpoch;
  clear();
  return Order.arrange(Epoch);
}

void HostQueue::build(Batch &Into) const {
  Into.Started = secondsNow();
  const int64_t Bytes = Source.remoteBytes(), Rounds = Source.remoteRounds();
  const double Seconds = Source.remoteSeconds();
  auto Build = [&] {
    Into.Builder.select(Into.Request.columns());
    Into.Sampled = secondsNow() - (Source.remoteSeconds() - Seconds);
    if (Staged)
      Staged->gather(Into.Builder.structure(), Into.Features);
    Into.Builder.buildInputs();
  };
  Into.Ops.prepare(std::ref(Build));
  Into.Fetched = Into.Sampled + (Source.remoteSeconds() - Seconds);
  Into.Gathered = secondsNow();
  Into.FetchedBytes = Source.remoteBytes() - Bytes;
  Into.FetchRounds = Source.remoteRounds() - Rounds;
}

// A thread sees only its copy of the request, so the order can move on.
void HostQueue::push(uint64_t Epoch, int64_t Number, int64_t Step) {
  Batch &Into = at(Size);
  Into.Epoch = Epoch;
  Into.Step = Step;
  Into.InEpoch = Order.arrange(Epoch);
  if (Shares)
    Into.Request.Share = Shares->at(Step);
  Order.request(Into.Request.Number = Number, Into.Request);
  Into.IsDone = false;
  const std::scoped_lock Guard(Lock);
  ++Size;
  Changed.notify_all();
}

bool HostQueue::pushAfter(const Batch &Last) {
  if (Last.Request.Number + 1 < Last.InEpoch)
    push(Last.Epoch, Last.Request.Number + 1, Last.Step + 1);
  else if (Order.shuffles())
    push(Last.Epoch + 1, 0, Last.Step + 1);
  else
    return false;
  return true;
}

HostQueue::Batch &HostQueue::front(uint64_t Epoch, int64_t Number) {
  if (!startsWith(Epoch, Number)) {
    clear();
    push(Epoch, Number, Number + (Shares ? Shares->PassStart : 0));
  }
  while (Size < Ring.size() && pushAfter(at(Size - 1))) {
  }
  Batch &Next = at(0);
  if (Threads.empty()) {
    buildFront();
    return Next;
  }
  std::unique_lock Guard(Lock);
  Changed.wait(Guard, [&] { return Next.IsDone; });
  if (Next.Failure)
    std::rethrow_exception(Next.Failure);
  return Next;
}

void HostQueue::buildFront() {
  if (!at(0).IsDone)
    build(at(0));
  at(0).IsDone = true;
}

void HostQueue::pop() {
  const Batch &Last = at(Size - 1);
  {
    const std::scoped_lock Guard(Lock);
    ++First;
    --Size;
  }
  if (Chosen.Ahead > 0)
    pushAfter(Last);
}

void HostQueue::overlap(Device &Target, const std::function<void()> &Queue) {
  if (Size == 0 || !Threads.empty())
    return Queue();
  Target.overlap(Queue, [this] { buildFront(); });
}

} // namespace gnnc
