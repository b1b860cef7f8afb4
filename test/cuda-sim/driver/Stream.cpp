#include "test/cuda-sim/driver/Stream.h"

#include "test/cuda-sim/core/Fault.h"

namespace gnnc::sim {

void Stream::enqueue(Work Next) {
  if (!Capturing) {
    Queue.push_back(std::move(Next));
    return;
  }
  require(!Capturing->Invalidated, CUDA_ERROR_STREAM_CAPTURE_INVALIDATED,
          "the capture failed earlier");
  Capturing->Captured.Nodes.push_back(std::move(Next));
}

void Stream::runUntil(uint64_t Mark) {
  while (!reached(Mark)) {
    Work Next = std::move(Queue.front());
    Queue.pop_front();
    ++Started;
    Next();
  }
}

void Stream::forbidCapture(const char *Message) {
  if (!Capturing)
    return;
  Capturing->Invalidated = true;
  throw Fault(CUDA_ERROR_STREAM_CAPTURE_UNSUPPORTED, Message);
}

} // namespace gnnc::sim
