#include "runtime/device/index/Indexer.h"

namespace gnnc {

void Indexer::sideBySide(size_t Calls,
                         const std::function<void(size_t)> &Build) {
  for (size_t I = 0; I < Calls; ++I)
    Build(I);
}

int64_t Indexer::searchBlocks(Count Rows, bool TakesWarp) {
  constexpr int64_t WarpSize = 32;
  return (Rows.Most * (TakesWarp ? WarpSize : 1) / SearchThreads) + 1;
}

RowColumn Indexer::sortBy(RowColumn Rows, const int32_t *Keys, Count Groups) {
  return take(Rows.Data, sort(take(Keys, Rows), {nullptr, Groups}));
}

RowColumn Indexer::sortBy(RowColumn Rows, const int64_t *Words, int Bits) {
  Column<int32_t> Digits = make<int32_t>(Rows.Size);
  for (int Shift = 0; Shift < Bits; Shift += TakeDigit::Bits) {
    forEach(Rows.Size, TakeDigit{Words, Rows.Data, Shift, Digits.Data});
    Count Values{int64_t{1} << lesser(TakeDigit::Bits, Bits - Shift)};
    Rows = take(Rows.Data, sort(Digits, {nullptr, Values}));
  }
  return Rows;
}

RowColumn Indexer::enumerate(Count Size) {
  Column<int32_t> Rows = make<int32_t>(Size);
  forEach(Size, Enumerate{Rows.Data});
  return Rows;
}

RowColumn Indexer::invert(RowColumn Rows, Count Size) {
  Column<int32_t> Positions = filled(Size, -1);
  forEach(Rows.Size, Invert{Rows.Data, Positions.Data});
  return Positions;
}

RowColumn Indexer::select(Column<int64_t> Flags) {
  Column<int32_t> Rows = make<int32_t>(scan(Flags, Flags.Size.Most));
  forEach(Flags.Size, ListFlagged{Flags.Data, Rows.Data});
  return Rows;
}

Count Indexer::store(Count Value) {
  int64_t *Number = make<int64_t>({}).Data;
  forEach({1}, StoreCount{Value, Number});
  return {Value.Most, Number};
}

} // namespace gnnc
