#include "runtime/device/index/HostIndexer.h"

#include "runtime/support/CountingSort.h"
#include "runtime/support/Half.h"

#include <bit>

namespace gnnc {

/// How many rows ahead a loop asks for the cache lines that it will need.
static constexpr int64_t RowsAhead = 8;

void *HostIndexer::allocate(size_t Bytes) {
  if (Used == Blocks.size())
    Blocks.emplace_back(Bytes);
  else if (Blocks[Used].size() < Bytes)
    Blocks[Used] = Array<char>(Bytes + (Bytes / 4));
  return Blocks[Used++].data();
}

void HostIndexer::spread(int64_t Rows,
                         const std::function<void(int64_t, int64_t)> &Some) {
  Threads ? Threads(Rows, Some) : Some(0, Rows);
}

size_t HostIndexer::heldBytes() const {
  return std::transform_reduce(Blocks.begin(), Blocks.end(), size_t{0},
                               std::plus(), std::mem_fn(&Array<char>::size));
}

void HostIndexer::keepOnly(size_t Mark, std::span<const void *const> Kept) {
  for (; !Recycles && Mark < Used; ++Mark)
    if (std::ranges::count(Kept, Blocks[Mark].data()) == 0)
      Blocks[Mark] = {};
}

Count HostIndexer::scan(Column<int64_t> Sizes, int64_t) {
  std::exclusive_scan(Sizes.Data, &Sizes[Sizes.size() + 1], Sizes.Data,
                      int64_t{0});
  return {Sizes[Sizes.size()]};
}

void HostIndexer::group(RowColumn Keys, bool, Column<int64_t> Offsets) {
  countGroups(spanOf(Keys), std::span(Offsets.Data, Offsets.size() + 1));
}

RowColumn HostIndexer::sort(RowColumn Keys, OffsetColumn Groups) {
  Column<int32_t> Order = make<int32_t>(Keys.Size);
  // A batch's rows of a large table must not cost a pass over that table.
  constexpr int64_t GroupsForAKey = 16;
  if (!Groups.Data && Groups.size() > GroupsForAKey * Keys.size()) {
    forEach(Keys.Size, Enumerate{Order.Data});
    std::ranges::sort(spanOf(Order), {},
                      [&](int32_t Row) { return pairKey(Keys[Row], Row); });
    return Order;
  }
  Cursors.resize(Groups.size() + 1);
  if (Groups.Data)
    std::copy_n(Groups.Data, Cursors.size(), Cursors.begin());
  else
    countGroups(spanOf(Keys), std::span(Cursors));
  sortByGroup(spanOf(Keys), std::span(Cursors), Order.Data);
  for (int32_t Row = 0; Cursors.back() < Keys.size(); ++Row)
    if (Keys[Row] < 0)
      Order[Cursors.back()++] = Row;
  return Order;
}

// The work depends on the sample's size, and not on the graph's.
RowColumn HostIndexer::number(NodeRows &Rows, RowColumn Nodes,
                              const int64_t *Bounds, int64_t Most) {
  int64_t Size = Rows.Nodes.size();
  Most = std::min(Most, Size + Nodes.size());
  int32_t *All = make<int32_t>({Most}).Data;
  int64_t *AllBounds = Bounds ? make<int64_t>({Most}).Data : nullptr;
  std::ranges::copy(spanOf(Rows.Nodes), All);
  std::ranges::copy(spanOf(Rows.Bounds), AllBounds);

  // A slot holds a node above its row, or -1.
  bool Grows = Rows.Slots.size() <= Most + (Most / 2);
  Column<int64_t> Fresh = filled<int64_t>(
      {Grows ? static_cast<int64_t>(std::bit_ceil<uint64_t>((2 * Most) + 2))
             : 0},
      -1);
  int64_t *Slots = (Grows ? Rows.Slots = Fresh : Rows.Slots).Data;
  const uint64_t Mask = Rows.Slots.size() - 1;
  auto Find = [&](int32_t Node, int64_t Bound) -> int64_t & {
    for (uint64_t At = hashOfRow(Node, Bound);; ++At)
      if (int64_t &Slot = Slots[At & Mask];
          Slot < 0 || (Slot >> 32 == Node &&
                       (!Bounds || AllBounds[Slot & INT32_MAX] == Bound)))
        return Slot;
  };
  for (int32_t Row = 0; Grows && Row < Size; ++Row)
    Find(All[Row], Bounds ? AllBounds[Row] : 0) =
        (int64_t{All[Row]} << 32) + Row;

  Column<int32_t> Found = make<int32_t>(Nodes.Size);
  for (int64_t I = 0, Count = Nodes.size(); I < Count; ++I) {
    if (int64_t Next = I + RowsAhead; Next < Count)
      __builtin_prefetch(
          &Slots[hashOfRow(Nodes[Next], Bounds ? Bounds[Next] : 0) & Mask]);
    int64_t &Slot = Find(Nodes[I], Bounds ? Bounds[I] : 0);
    if (Slot < 0) {
      All[Size] = Nodes[I];
      if (Bounds)
        AllBounds[Size] = Bounds[I];
      Slot = (int64_t{Nodes[I]} << 32) + Size++;
    }
    Found[I] = static_cast<int32_t>(Slot & INT32_MAX);
  }
  Rows.Nodes = {All, {Size}};
  Rows.Bounds = {AllBounds, {Bounds ? Size : 0}};
  return Found;
}

void HostIndexer::takeNumbers(const float *Values, int64_t Width,
                              RowColumn Rows, plan::ElementType Type,
                              void *To) {
  constexpr int64_t LineFloats = 16, MostLines = 8;
  auto ConvertRows = [&]<typename T>(T *Out, auto Convert) {
    for (int64_t I = 0, Count = Rows.size(); I < Count; ++I, Out += Width) {
      if (I + RowsAhead < Count && Rows[I + RowsAhead] >= 0)
        for (int64_t K = 0; K < std::min(Width, MostLines * LineFloats);
             K += LineFloats)
          __builtin_prefetch(Values + (Rows[I + RowsAhead] * Width) + K);
      if (Rows[I] < 0)
        std::fill_n(Out, Width, T{});
      else
        std::ranges::transform(std::span(Values + (Rows[I] * Width), Width),
                               Out, Convert);
    }
  };
  if (Type == plan::ElementType::F32)
    ConvertRows(static_cast<float *>(To), std::identity());
  else if (Type == plan::ElementType::BF16)
    ConvertRows(static_cast<uint16_t *>(To), [](float X) { return toBF16(X); });
  else
    ConvertRows(static_cast<uint16_t *>(To), [](float X) { return toF16(X); });
}

} // namespace gnnc
