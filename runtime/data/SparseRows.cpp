#include "runtime/data/SparseRows.h"

#include <bit>

namespace gnnc::data {

SparseRows withoutZeros(std::span<const float> Dense, size_t Width) {
  Array<int64_t> Offsets(1);
  Array<int32_t> Columns;
  Array<float> Values;
  for (size_t Start = 0; Start < Dense.size(); Start += Width) {
    for (size_t I = 0; I < Width; ++I) {
      if (std::bit_cast<uint32_t>(Dense[Start + I]) == 0)
        continue;
      Columns.append(static_cast<int32_t>(I));
      Values.append(Dense[Start + I]);
    }
    Offsets.append(std::ssize(Values));
  }
  return {std::move(Offsets), std::move(Columns), std::move(Values)};
}

void setSparse(Field &Column, SparseRows Numbers) {
  Column.Sparse = std::make_shared<const SparseRows>(std::move(Numbers));
  Column.Floats = Lazy<Array<float>>::deferred(
      [Sparse = Column.Sparse, Width = static_cast<size_t>(Column.Width)] {
        const std::span<const int64_t> Offsets = Sparse->Offsets->span();
        const std::span<const int32_t> Columns = Sparse->Columns->span();
        const std::span<const float> Values = Sparse->Values->span();
        const size_t Rows = Offsets.size() - 1;
        auto Dense = Array<float>::ofRows(Rows, Width);
        for (size_t Row = 0, I = 0; Row < Rows; ++Row)
          for (; I < static_cast<size_t>(Offsets[Row + 1]); ++I)
            Dense[(Row * Width) + static_cast<size_t>(Columns[I])] = Values[I];
        return Dense;
      });
}

} // namespace gnnc::data
