#include "runtime/engine/WorkLists.h"

#include <algorithm>
#include <bit>

namespace gnnc {

ListSize sizeOfList(const GnncWorkHeader &Header, int64_t Rows) {
  ListSize Size{{Header.Items[0], Header.Items[1], Header.Items[2]}};
  Size.Pieces = Size.entries() - 1 - Rows;
  return Size;
}

ListSize boundList(const plan::WorkList &List, int64_t Rows, int64_t Edges,
                   int64_t LongestGroup) {
  constexpr int64_t MostMerged = ItemCutter::MostMerged;
  LongestGroup = std::min(LongestGroup, Edges);
  if (LongestGroup <= List.LongestItem)
    return {{Rows}};
  // The full items, and the rows that are cut.
  int64_t Full =
      std::max(Edges / List.LongestItem, std::min(Edges / List.ShortestItem,
                                                  2 * ItemCutter::WantedItems));
  int64_t Cut = std::min(Rows, Full);
  // Such a row has over 64 pieces, which are merged at least 9 at a time.
  bool Twice = LongestGroup > MostMerged * List.ShortestItem;
  int64_t CutTwice = Twice ? std::min(Rows, Full / MostMerged) : 0;
  int64_t Merged = Twice ? ((Full + 8) / 9) + (2 * CutTwice) : 0;
  return {{Rows + Full, Cut + Merged, CutTwice}, Full + Cut + Merged};
}

const void *cutList(Indexer &Ops, const plan::WorkList &List,
                    OffsetColumn Offsets, const ListSize &Most) {
  ItemCutter Cutter{Offsets, List.ShortestItem, List.LongestItem, nullptr};
  if (Most.Pieces > 0) {
    Cutter.AnyIsLong = Ops.filled({1}, 0).Data;
    Ops.forEach(Offsets.Size, FindLongGroup{Cutter});
  }
  Count Size = Offsets.Size;
  Column<int64_t> Starts;
  if (Cutter.AnyIsLong && (!Ops.isHost() || *Cutter.AnyIsLong)) {
    Starts = Ops.make<int64_t>(Size);
    Ops.forEach(Size, CountItems{Cutter, Starts.Data});
    Size = Ops.scan(Starts, Most.entries() - 1);
  }
  Column<GnncWorkItem> Items = Ops.make<GnncWorkItem>(Size),
                       Out = Ops.make<GnncWorkItem>(
                           {Size.Most + (Size.Most / 4) + 1});
  Column<int32_t> Keys = Ops.make<int32_t>(Size);
  // A few long rows, such as categories, would leave a GPU's other threads
  // idle.
  int LaneBits =
      Ops.isHost() || !Starts.Data
          ? 0
          : std::bit_width<uint64_t>(CommandThreads / (Offsets.Size.Most + 1));
  Ops.forEach(Offsets.Size.times(1 << LaneBits),
              WriteItems{Cutter, Starts.Data, List.LongestFirst, LaneBits,
                         Items.Data, Keys.Data});
  RowColumn Order;
  if (Starts.Data || List.LongestFirst)
    Order =
        Ops.sort(Keys, {nullptr, {GNNC_ROUNDS * ItemCutter::LengthClasses}});
  Ops.forEach(Size.plusOne(), ArrangeItems{Items.Data, Keys, Order.Data,
                                           Out.Data, List.LongestFirst});
  return Out.Data;
}

} // namespace gnnc
