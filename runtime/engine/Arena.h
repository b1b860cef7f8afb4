#ifndef GNNC_RUNTIME_ENGINE_ARENA_H
#define GNNC_RUNTIME_ENGINE_ARENA_H

#include "runtime/engine/Sizes.h"

#include <cstddef>
#include <span>
#include <vector>

namespace gnnc {

/// Room that is needed from step `First` to step `Last`, inclusive.
struct ArenaRequest {
  size_t Bytes = 0;
  int First = 0, Last = 0;
};

struct ArenaLayout {
  std::vector<size_t> Offsets;
  size_t Bytes = 0;
};

/// Places the largest requests first, each in the tightest gap among those
/// that are live with it. Offsets are sums of sizes, so they keep an alignment
/// that all sizes have.
ArenaLayout layOutArena(std::span<const ArenaRequest> Requests);

/// Packs the buffers that `IsWanted` accepts into one arena.
ArenaLayout layOutBuffers(const plan::Plan &Plan, const plan::Program &Program,
                          const Sizes &Capacity,
                          const std::function<bool(BufferId)> &IsWanted);

} // namespace gnnc

#endif
