#include "runtime/feed/HostQueue.h"

#include "runtime/support/Stopwatch.h"

namespace gnnc {

HostQueue::HostQueue(const BatchInputs &Wanted, const StagedFeatures *Staged,
                     int Threads)
    : Order(*Wanted.Source.Order), Staged(Staged) {
  for (int I = 0; I < std::max(Threads, 1); ++I)
    if (Batch &Added = Ring.emplace_back(Wanted); Threads > 0)
      Added.Thread.emplace();
}

bool HostQueue::startsWith(uint64_t Epoch, int64_t Number) {
  return Size > 0 && at(0).Epoch == Epoch && at(0).Request.Number == Number;
}

void HostQueue::clear() {
  Size = 0;
  for (Batch &Each : Ring)
    if (Each.Thread)
      Each.Thread->wait();
}

int64_t HostQueue::startPass(uint64_t Epoch) {
  if (Order.shuffles() && startsWith(Epoch, 0))
    return at(0).InEpoch;
  clear();
  return Order.arrange(Epoch);
}

void HostQueue::build(Batch &Into) const {
  Into.Started = secondsNow();
  auto Build = [&] {
    Into.Builder.select(Into.Request.columns());
    Into.Sampled = secondsNow();
    if (Staged)
      Staged->gather(Into.Builder.structure(), Into.Features);
    Into.Builder.buildInputs();
  };
  Into.Ops.prepare(std::ref(Build));
  Into.Gathered = secondsNow();
  Into.IsBuilt = true;
}

// A thread sees only its copy of the request, so the order can move on.
void HostQueue::push(uint64_t Epoch, int64_t Number) {
  Batch &Into = at(Size++);
  Into.Epoch = Epoch;
  Into.InEpoch = Order.arrange(Epoch);
  Order.request(Into.Request.Number = Number, Into.Request);
  Into.IsBuilt = false;
  if (Into.Thread)
    Into.Thread->start([this, &Into] { build(Into); });
}

bool HostQueue::pushAfter(const Batch &Last) {
  if (Last.Request.Number + 1 < Last.InEpoch)
    push(Last.Epoch, Last.Request.Number + 1);
  else if (Order.shuffles())
    push(Last.Epoch + 1, 0);
  else
    return false;
  return true;
}

HostQueue::Batch &HostQueue::front(uint64_t Epoch, int64_t Number) {
  if (!startsWith(Epoch, Number)) {
    clear();
    push(Epoch, Number);
  }
  while (Size < Ring.size() && pushAfter(at(Size - 1))) {
  }
  Batch &Next = at(0);
  if (Next.Thread)
    Next.Thread->wait();
  if (!Next.IsBuilt)
    build(Next);
  return Next;
}

void HostQueue::pop() {
  const Batch &Last = at(Size - 1);
  ++First;
  --Size;
  pushAfter(Last);
}

void HostQueue::overlap(Device &Target, const std::function<void()> &Queue) {
  if (Size == 0 || at(0).Thread)
    return Queue();
  Target.overlap(Queue, [this] { build(at(0)); });
}

} // namespace gnnc
