#include "runtime/engine/Arena.h"

#include "runtime/device/DeviceBuffer.h"

#include <algorithm>
#include <climits>
#include <cstdint>
#include <numeric>

namespace gnnc {
namespace {

struct Placed {
  size_t Offset;
  ArenaRequest Request;
};

/// `Taken` is sorted by offset.
size_t findGap(std::span<const Placed> Taken, const ArenaRequest &Wanted) {
  size_t End = 0, Best = 0, BestSize = SIZE_MAX;
  for (const auto &[Offset, Other] : Taken) {
    if (Other.Last < Wanted.First || Other.First > Wanted.Last)
      continue;
    if (Offset >= End + Wanted.Bytes && Offset - End < BestSize) {
      Best = End;
      BestSize = Offset - End;
    }
    End = std::max(End, Offset + Other.Bytes);
  }
  return BestSize == SIZE_MAX ? End : Best;
}

} // namespace

ArenaLayout layOutArena(std::span<const ArenaRequest> Requests) {
  std::vector<size_t> BySize(Requests.size());
  std::iota(BySize.begin(), BySize.end(), 0);
  std::ranges::sort(BySize, {}, [&](size_t I) {
    return std::pair(SIZE_MAX - Requests[I].Bytes, I);
  });
  ArenaLayout Layout{std::vector<size_t>(Requests.size())};
  std::vector<Placed> Taken;
  for (size_t I : BySize) {
    if (Requests[I].Bytes == 0)
      break;
    size_t Offset = Layout.Offsets[I] = findGap(Taken, Requests[I]);
    Taken.insert(std::ranges::upper_bound(Taken, Offset, {}, &Placed::Offset),
                 {Offset, Requests[I]});
    Layout.Bytes = std::max(Layout.Bytes, Offset + Requests[I].Bytes);
  }
  return Layout;
}

ArenaLayout layOutBuffers(const plan::Plan &Plan, const plan::Program &Program,
                          const Sizes &Capacity,
                          const std::function<bool(BufferId)> &IsWanted) {
  std::vector<ArenaRequest> Requests;
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    size_t Bytes =
        IsWanted(Id) ? paddedSize(bufferBytes(Plan, Buffer, Capacity)) : 0;
    Requests.push_back(
        Buffer.Kind == plan::BufferKind::Temporary
            ? ArenaRequest{Bytes, Buffer.FirstStep, Buffer.LastStep}
            : ArenaRequest{Bytes, 0, INT_MAX});
  }
  return layOutArena(Requests);
}

} // namespace gnnc
