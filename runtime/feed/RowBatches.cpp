#include "runtime/feed/RowBatches.h"

namespace gnnc {

RowBatches::RowBatches(RowList Given, int64_t Size, uint64_t Seed,
                       bool Shuffles, RankInJob Self)
    : Rows(std::move(Given)),
      Size(std::clamp<int64_t>(Size > 0 ? Size : INT64_MAX, 1,
                               std::max<int64_t>(std::ssize(Rows), 1))),
      Seed(Seed), Shuffles(Shuffles), Self(Self) {}

int64_t RowBatches::arrange(uint64_t Epoch) {
  if (Shuffles && Arranged != Epoch) {
    Arranged = Epoch;
    Random Draws = random();
    Shuffled.resize(Rows.size());
    for (int64_t I = 0; I < std::ssize(Rows); ++I) {
      Shuffled[I] = Rows[I];
      std::swap(Shuffled[I], Shuffled[Draws.below(I + 1)]);
    }
  }
  return (std::ssize(Rows) + Size - 1) / Size;
}

RowSpan RowBatches::whole(int64_t Batch) const {
  RowSpan Rest = RowSpan(Shuffles ? Shuffled : Rows).subspan(Batch * Size);
  return Rest.first(std::min<size_t>(Size, Rest.size()));
}

void RowBatches::request(int64_t Batch, BatchRequest &Out) const {
  RowSpan Share = Self.shareOf(whole(Batch));
  Out.Own.assign(Share.begin(), Share.end());
  Out.Draws = {random().of(Batch), random().of(~0ULL)};
}

bool covers(Coverage Wanted, data::Split Row) {
  return Wanted == Coverage::Everything ||
         (Row != data::Split::None &&
          (Row == data::Split::Train) == (Wanted == Coverage::Training));
}

RowList rowsCovering(const data::Table &Table, Coverage Wanted) {
  std::span<const data::Split> Splits = Table.Splits->span();
  RowList Rows;
  for (int32_t Row = 0; Row < Table.Rows; ++Row)
    if (covers(Wanted, Splits.empty() ? data::Split::None : Splits[Row]))
      Rows.push_back(Row);
  Rows.shrink_to_fit();
  return Rows;
}

} // namespace gnnc
