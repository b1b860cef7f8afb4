#include "runtime/feed/structure/Rows.h"

#include "runtime/support/CountingSort.h"

namespace gnnc {

void invertRows(RowSpan Rows, size_t Count, RowList &Out) {
  // Unlike `assign`, `resize` grows geometrically.
  Out.clear();
  Out.resize(Count, -1);
  for (size_t I = 0; I < Rows.size(); ++I)
    if (Rows[I] >= 0)
      Out[Rows[I]] = static_cast<int32_t>(I);
}

int64_t longestOf(std::span<const int64_t> Offsets) {
  int64_t Longest = 0;
  for (size_t Group = 1; Group < Offsets.size(); ++Group)
    Longest = std::max(Longest, Offsets[Group] - Offsets[Group - 1]);
  return Longest;
}

void Grouping::sort(RowSpan Keys, size_t Groups) {
  Offsets.resize(Groups + 1);
  countGroups(Keys, std::span(Offsets));
  Order.resize(Offsets.back());
  sortByGroup(Keys, std::span(Offsets), Order.data());
}

} // namespace gnnc
