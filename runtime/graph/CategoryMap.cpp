#include "runtime/graph/CategoryMap.h"

#include "runtime/data/Vocabulary.h"

namespace gnnc {

void gatherCategories(const plan::Plan &Plan, const plan::Map &Map,
                      const data::Table &Table, RowSpan Rows, RowList &Out) {
  const data::Field &Field = Table.field(Map.Field);
  RowSpan Values = Field.Categories->span();
  if (Field.Trained.empty())
    return gatherRows(Values, Rows, Out);
  const auto Bound = static_cast<int32_t>(Field.Trained.size());
  const bool HasUnseenRow = Plan.Sets[Map.To].Size > Bound;
  const bool KeepsNumbers = !HasUnseenRow && Field.CategoryNames.empty();
  const int32_t Unseen = HasUnseenRow ? Bound : -1;
  Out.resize(Rows.size());
  for (size_t I = 0; I < Rows.size(); ++I) {
    const int32_t Row = Rows[I], Value = Row < 0 ? -1 : Values[Row];
    const bool Stays = KeepsNumbers ? Value >= 0 && Value < Bound
                                    : data::isTrained(Field, Value);
    Out[I] = Stays || Row < 0 ? Value : Unseen;
  }
}

} // namespace gnnc
