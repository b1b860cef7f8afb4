#include "runtime/device/cuda/UploadRing.h"

#include <algorithm>
#include <cstring>

namespace gnnc::cuda {

UploadRing::UploadRing(const Context &Gpu)
    : Gpu(Gpu), Pinned(nullptr, Gpu.api().MemFreeHost) {
  const Driver &Api = Gpu.api();
  void *Memory = nullptr;
  Api.check(Api.MemHostAlloc(&Memory, SegmentCount * SegmentBytes, 0),
            "pin host memory");
  Pinned.reset(Memory);
  while (Drained.size() < SegmentCount)
    Drained.push_back(Gpu.newEvent());
}

void UploadRing::nextSegment() {
  const Driver &Api = Gpu.api();
  Api.check(Api.EventRecord(Drained[Segment].get(), Gpu.stream()),
            "copy to the GPU");
  Segment = (Segment + 1) % SegmentCount;
  Used = 0;
  // An event that was never recorded counts as complete.
  Api.check(Api.EventSynchronize(Drained[Segment].get()), "finish its work");
}

void UploadRing::upload(CUdeviceptr To, const void *From, size_t Bytes) {
  constexpr size_t Alignment = 256;
  const Driver &Api = Gpu.api();
  for (size_t Done = 0; Done < Bytes;) {
    if (Used == SegmentBytes)
      nextSegment();
    size_t Piece = std::min(Bytes - Done, SegmentBytes - Used);
    char *Staged =
        static_cast<char *>(Pinned.get()) + Segment * SegmentBytes + Used;
    std::memcpy(Staged, static_cast<const char *>(From) + Done, Piece);
    Api.check(Api.MemcpyHtoDAsync(To + Done, Staged, Piece, Gpu.stream()),
              "copy to the GPU");
    Used += (Piece + Alignment - 1) / Alignment * Alignment;
    Done += Piece;
  }
}

} // namespace gnnc::cuda
