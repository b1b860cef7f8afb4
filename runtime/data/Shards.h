// The rows of a part among those of the whole data. Each function also serves a
// whole dataset, as the only part.

#ifndef GNNC_RUNTIME_DATA_SHARDS_H
#define GNNC_RUNTIME_DATA_SHARDS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

inline int64_t ownedRows(const Table &Rows) {
  return Rows.InPart ? Rows.InPart->Owned : Rows.Rows;
}
inline int64_t wholeRows(const Table &Rows) {
  return Rows.InPart ? Rows.InPart->WholeRows : Rows.Rows;
}
inline int32_t globalRow(const Table &Rows, int32_t Row) {
  return Rows.InPart ? (*Rows.InPart->Global)[Row] : Row;
}

/// The part that owns a row of any table of `Data`.
Owner ownerOf(const Dataset &Data, const Table &Rows, int32_t Row);
inline bool owns(const Dataset &Data, const Table &Rows, int32_t Row) {
  return !Data.Part || ownerOf(Data, Rows, Row) == Data.Part->Number;
}

/// The row that has this number in the whole table, or -1. It may be in the
/// halo.
int32_t localRow(const Table &Rows, int32_t Global);

/// In rising order: the global numbers of the `Own` rows that all ranks give at
/// once.
std::vector<int32_t> gatherGlobalRows(const Dataset &Data, const Table &Rows,
                                      std::span<const int32_t> Own);

/// Where some numbers stand among the distinct ones that all ranks give.
struct Positions {
  std::vector<int32_t> OfEach;
  int64_t Distinct = 0;
};
/// All ranks call it at once, with numbers that are below `Limit`.
Positions positionsAmongAll(Channel &Peers, std::span<const int32_t> Numbers,
                            int64_t Limit);

/// Closes the gaps in the global numbers of a part's edge table that has lost
/// rows. All ranks call it at once.
void renumberEdges(const Dataset &Data, Table &Edges);

} // namespace gnnc::data

#endif
