#include "runtime/feed/RowBatches.h"

namespace gnnc {

RowBatches::RowBatches(RowList Given, int64_t Size, uint64_t Seed,
                       bool Shuffles, RankInJob Self, Budget Cuts)
    : Rows(std::move(Given)),
      Size(std::clamp<int64_t>(Size > 0 ? Size : INT64_MAX, 1,
                               std::max<int64_t>(std::ssize(Rows), 1))),
      Seed(Seed), Shuffles(Shuffles), Self(Self), Cuts(std::move(Cuts)) {}

int64_t RowBatches::arrange(uint64_t Epoch) {
  if (Arranged && (!Shuffles || Arranged == Epoch))
    return std::ssize(Starts) - 1;
  auto SwapWithEarlier = [&](int64_t I, Random Draws) {
    std::swap(Rows[I], Rows[Draws.after(I).below(I + 1)]);
  };
  // Undoing the last shuffle saves keeping a copy of the rows.
  for (auto [I, Draws] = std::pair(std::ssize(Rows), random());
       Arranged && I > 0;)
    SwapWithEarlier(--I, Draws);
  Arranged = Shuffles ? Epoch : 0;
  for (auto [I, Draws] = std::pair(int64_t{0}, random());
       Shuffles && I < std::ssize(Rows); ++I)
    SwapWithEarlier(I, Draws);
  Starts.clear();
  for (int32_t I = 0; I < std::ssize(Rows); ++I)
    if (bool Full = I == 0 || I - Starts.back() == Size;
        Cuts ? Cuts(Rows[I], Full) : Full)
      Starts.push_back(I);
  Starts.push_back(static_cast<int32_t>(Rows.size()));
  return std::ssize(Starts) - 1;
}

RowSpan RowBatches::whole(int64_t Batch) const {
  return Rows.empty() ? RowSpan()
                      : RowSpan(Rows.data() + Starts[Batch],
                                Rows.data() + Starts[Batch + 1]);
}

void RowBatches::divide(BatchShare Own, double Most) {
  Usual = Own;
  MostShare = Most;
}

// Shares add up to 1 only to rounding, and each end is rounded by itself.
int64_t RowBatches::mostOwn() const {
  constexpr double Margin = 1 + 1e-5;
  auto Rows =
      static_cast<int64_t>(Margin * MostShare * static_cast<double>(Size));
  return Usual ? std::min(Rows + 2, Size) : Self.largestShareOf(Size);
}

/// Equal fractions give what RankInJob::shareOf does.
static RowSpan rowsInShare(RowSpan All, BatchShare Share) {
  constexpr double Rounding = 1e-6;
  auto RowAt = [&](double Fraction) {
    return static_cast<size_t>((Fraction * static_cast<double>(All.size())) +
                               Rounding);
  };
  return All.first(RowAt(Share.End)).subspan(RowAt(Share.Begin));
}

void RowBatches::request(int64_t Batch, BatchRequest &Out) const {
  std::optional<BatchShare> Asked = Out.Share ? Out.Share : Usual;
  RowSpan All = whole(Batch);
  Grouping ByPart;
  if (PartOf) {
    RowList Parts(All.size());
    std::ranges::transform(All, Parts.begin(), std::cref(PartOf));
    ByPart.sort(Parts, Self.Size);
    gatherRows(All, ByPart.Order, ByPart.Order);
    All = ByPart.Order;
  }
  RowSpan Share = Asked ? rowsInShare(All, *Asked) : Self.shareOf(All);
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
