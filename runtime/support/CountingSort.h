// The counting sort: it groups rows by a key, in linear time and in stable
// order. A pass covers a window of keys and leaves out the others, such as -1.

#ifndef GNNC_RUNTIME_SUPPORT_COUNTINGSORT_H
#define GNNC_RUNTIME_SUPPORT_COUNTINGSORT_H

#include <algorithm>
#include <array>
#include <cstdint>
#include <numeric>
#include <span>

namespace gnnc {

/// Counts each key from `First` on. The last counter takes all the others.
template <typename Counter>
void countKeys(const auto &Keys, size_t First, std::span<Counter> Counts) {
  for (int32_t Key : Keys)
    ++Counts[std::min(Key - First, Counts.size() - 1)];
}

/// Where each group starts once `Keys` are sorted, and then the end.
template <typename Counter>
void countGroups(const auto &Keys, std::span<Counter> Offsets) {
  std::ranges::fill(Offsets, 0);
  countKeys(Keys, 0, Offsets);
  std::exclusive_scan(Offsets.begin(), Offsets.end(), Offsets.begin(),
                      Counter{0});
}

/// Writes `ValueOf(Row)` at the cursor of each row's key, and moves that on.
template <typename Cursor, typename T, typename Function>
void placeByKey(const auto &Keys, size_t First, std::span<Cursor> Cursors,
                T *Out, Function ValueOf) {
  constexpr size_t CachedKeys = 1 << 18, Batch = 4096, Ahead = 16;
  if (Keys.size() <= CachedKeys) {
    for (size_t Row = 0; Row < Keys.size(); ++Row)
      if (Keys[Row] - First < Cursors.size())
        Out[Cursors[Keys[Row] - First]++] = ValueOf(Row);
    return;
  }
  // Picking out the window's rows first keeps a branch that cannot be predicted
  // away from the cache misses.
  std::array<size_t, Batch> Picked;
  for (size_t Start = 0; Start < Keys.size(); Start += Batch) {
    size_t Count = 0;
    for (size_t Row = Start; Row < std::min<size_t>(Start + Batch, Keys.size());
         ++Row) {
      Picked[Count] = Row;
      Count += Keys[Row] - First < Cursors.size() ? 1 : 0;
    }
    auto CursorAt = [&](size_t I) -> Cursor & {
      return Cursors[Keys[Picked[std::min(I, Count - 1)]] - First];
    };
    for (size_t I = 0; I < Count; ++I) {
      __builtin_prefetch(&CursorAt(I + (2 * Ahead)), 1);
      __builtin_prefetch(Out + CursorAt(I + Ahead), 1);
      Out[CursorAt(I)++] = ValueOf(Picked[I]);
    }
  }
}

/// The rows of `Keys` in stable order, given countGroups' result, which is used
/// as scratch and restored.
template <typename Counter>
void sortByGroup(const auto &Keys, std::span<Counter> Offsets, int32_t *Order) {
  placeByKey(Keys, 0, Offsets.first(Offsets.size() - 1), Order,
             [](size_t Row) { return static_cast<int32_t>(Row); });
  std::shift_right(Offsets.begin(), Offsets.end(), 1);
  Offsets[0] = 0;
}

} // namespace gnnc

#endif
