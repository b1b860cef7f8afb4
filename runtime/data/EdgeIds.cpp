#include "runtime/data/EdgeIds.h"

#include <algorithm>
#include <numeric>

namespace gnnc::data {

Names edgeIds(const Dataset &Data, const Table &Edges) {
  const auto EndsOf = [&](int32_t Row) {
    return std::pair(rowOf((*Edges.Sources)[Row]),
                     rowOf((*Edges.Destinations)[Row]));
  };
  std::vector<int32_t> Order(Edges.Rows), Repeats(Edges.Rows, 1);
  std::iota(Order.begin(), Order.end(), 0);
  std::ranges::sort(Order, {},
                    [&](int32_t Row) { return std::pair(EndsOf(Row), Row); });
  for (size_t At = 1; At < Order.size(); ++At)
    if (EndsOf(Order[At]) == EndsOf(Order[At - 1]))
      Repeats[Order[At]] = Repeats[Order[At - 1]] + 1;
  const Names &From = *Data.Tables[Edges.SourceTable].Ids,
              &To = *Data.Tables[Edges.DestinationTable].Ids;
  Names Ids;
  for (int32_t Row = 0; Row < Edges.Rows; ++Row) {
    const auto [Source, Destination] = EndsOf(Row);
    Ids.append(From[Source] + "\t" + To[Destination] +
               (Repeats[Row] > 1 ? "\t" + std::to_string(Repeats[Row]) : ""));
  }
  return Ids;
}

} // namespace gnnc::data
