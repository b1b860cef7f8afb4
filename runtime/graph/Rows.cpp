#include "runtime/graph/Rows.h"

#include <algorithm>

namespace gnnc {

void invertRows(RowSpan Rows, size_t Count, RowList &Out) {
  // Unlike `assign`, `resize` grows geometrically.
  Out.clear();
  Out.resize(Count, -1);
  for (size_t I = 0; I < Rows.size(); ++I)
    if (Rows[I] >= 0)
      Out[Rows[I]] = static_cast<int32_t>(I);
}

void countGroups(RowSpan Keys, size_t Groups, std::vector<int64_t> &Offsets) {
  Offsets.clear();
  Offsets.resize(Groups + 1);
  for (int32_t Key : Keys)
    ++Offsets[Key + 1];
  Offsets[0] = 0;
  std::partial_sum(Offsets.begin(), Offsets.end(), Offsets.begin());
}

void sortByGroup(RowSpan Keys, std::span<int64_t> Offsets, RowList &Order) {
  Order.resize(Offsets.back());
  for (size_t Row = 0; Row < Keys.size(); ++Row)
    if (Keys[Row] >= 0)
      Order[Offsets[Keys[Row]]++] = static_cast<int32_t>(Row);
  std::shift_right(Offsets.begin(), Offsets.end(), 1);
  Offsets[0] = 0;
}

} // namespace gnnc
