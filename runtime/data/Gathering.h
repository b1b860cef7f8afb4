// Brings what the parts of a cut hold to rank 0, which writes the files. All
// ranks call each function at once, and each also serves a whole dataset.

#ifndef GNNC_RUNTIME_DATA_GATHERING_H
#define GNNC_RUNTIME_DATA_GATHERING_H

#include "runtime/data/Dataset.h"

#include <functional>

namespace gnnc::data {

/// Shows rank 0 the rows of a whole node or graph table, in order and a piece
/// at a time. `Owned` has `RowBytes` for each row that this rank owns.
void gatherInOrder(const Dataset &Data, const Table &Nodes,
                   std::string_view Owned, size_t RowBytes,
                   const std::function<void(std::string_view)> &Visit);

/// Puts each rank's `Items` at their `Places` in rank 0's `To`. An item whose
/// place is -1 is not sent.
void gatherAtPlaces(Channel &Peers, std::span<const int32_t> Places,
                    const void *Items, size_t ItemBytes, void *To);

/// The same for texts, which fill `Count` places. Other ranks get none.
Names gatherNames(Channel &Peers, std::span<const int32_t> Places, size_t Count,
                  const std::function<std::string(size_t Item)> &TextOf);

/// On rank 0: the ids of a whole node or graph table.
Lazy<Names> gatherIds(const Dataset &Data, const Table &Nodes);

/// The same on all ranks.
Lazy<Names> shareIds(const Dataset &Data, const Table &Nodes);

/// For all ranks, which give the same `Ids`: the row of each in a whole node or
/// graph table, or -1.
std::vector<int32_t> findInWhole(const Dataset &Data, const Table &Nodes,
                                 const Names &Ids);

} // namespace gnnc::data

#endif
