#include "runtime/feed/structure/Nonzeros.h"

#include <algorithm>

namespace gnnc {

void findNonzeros(const data::Field &Field, RowSpan Chosen, Nonzeros &Out) {
  Out = {};
  for (int32_t Row = 0; Row < std::ssize(Chosen); ++Row) {
    const float *Numbers = Field.Floats->data() + (Chosen[Row] * Field.Width);
    for (int32_t Column = 0; Column < Field.Width; ++Column) {
      if (Numbers[Column] == 0)
        continue;
      Out.Rows.push_back(Row);
      Out.Columns.push_back(Column);
      Out.Values.push_back(Numbers[Column]);
    }
  }
}

bool isSparse(const data::Field &Field) {
  constexpr int64_t NumbersForAnEntry = 12;
  std::span<const float> Numbers = Field.Floats->span();
  int64_t Count = std::ssize(Numbers) - std::ranges::count(Numbers, 0.F);
  return Count <= INT32_MAX && Count * NumbersForAnEntry <= std::ssize(Numbers);
}

} // namespace gnnc
