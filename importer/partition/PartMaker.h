#ifndef GNNC_IMPORTER_PARTITION_PARTMAKER_H
#define GNNC_IMPORTER_PARTITION_PARTMAKER_H

#include "importer/partition/Assignment.h"

namespace gnnc::importer {

/// Copies the rows of each part out of the whole data, as data::Shard lays them
/// out. Both arguments must outlive it.
class PartMaker {
public:
  PartMaker(const data::Dataset &Whole, const Assignment &Chosen);

  data::Dataset make(int Number);

private:
  /// The edges that part p holds are `Rows[Offsets[p]]` up to
  /// `Rows[Offsets[p + 1]]`. It owns `Owned[p]` of them.
  struct HeldEdges {
    std::vector<int64_t> Offsets, Owned;
    Array<int32_t> Rows;
  };

  HeldEdges dealEdges(const data::Table &Edges) const;
  data::Shard numberNodes(size_t Table, int Number);
  Array<data::NodeId> markEnds(const Array<data::NodeId> &Ends,
                               std::span<const int32_t> Rows, int Table);
  Array<data::NodeId> renumber(Array<data::NodeId> Ends, int Table) const;

  const data::Dataset &Whole;
  const Assignment &Chosen;
  /// What the parts of this cut share, and those of no other.
  uint64_t Hash;
  /// For each edge table.
  std::vector<HeldEdges> Held;
  /// For each node or graph table: a bit for each row that the part in hand
  /// refers to, and where it has each row that it has.
  std::vector<Array<uint64_t>> Marks;
  std::vector<Array<int32_t>> Local;
};

} // namespace gnnc::importer

#endif
