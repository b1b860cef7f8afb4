// Cuts the groups of a map into the short items that kernels take. gnnc_abi.h
// gives the format. The cuts depend on the data alone, and so does every sum.

#ifndef GNNC_RUNTIME_ENGINE_WORKLISTS_H
#define GNNC_RUNTIME_ENGINE_WORKLISTS_H

#include "runtime/device/index/Indexer.h"

#include <array>

namespace gnnc {

struct ListSize {
  /// For each round.
  std::array<int64_t, GNNC_ROUNDS> Items{};
  int64_t Pieces = 0;

  /// With the header.
  int64_t entries() const { return 1 + Items[0] + Items[1] + Items[2]; }
  /// The entries' worth of memory that it takes. A GPU's list, which has the
  /// longest items first, also says which entry merges each piece.
  int64_t room(const plan::WorkList &List) const {
    return entries() + (List.LongestFirst ? (Pieces + 3) / 4 : 0);
  }
  bool operator==(const ListSize &) const = default;
};

/// Of a list for that many rows.
ListSize sizeOfList(const GnncWorkHeader &Header, int64_t Rows);

/// Covers every list of at most that many rows and edges.
ListSize boundList(const plan::WorkList &List, int64_t Rows, int64_t Edges,
                   int64_t LongestGroup);

/// Gives the list, which is within `Most`.
const void *cutList(Indexer &Ops, const plan::WorkList &List,
                    OffsetColumn Offsets, const ListSize &Most);

} // namespace gnnc

#endif
