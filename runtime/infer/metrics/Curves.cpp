#include "runtime/infer/metrics/Curves.h"

#include <algorithm>
#include <functional>

namespace gnnc {
namespace {

struct Counts {
  double Positives = 0, Negatives = 0;
};

/// Calls `Visit(Above, Tied)` for each distinct score from the highest down,
/// and returns the totals.
template <typename Function>
Counts forEachScore(std::span<RankedRow> Rows, const Function &Visit) {
  std::ranges::sort(Rows, std::greater(), &RankedRow::Score);
  Counts Above;
  for (size_t Begin = 0, End = 0; Begin < Rows.size(); Begin = End) {
    Counts Tied;
    for (; End < Rows.size() && Rows[End].Score == Rows[Begin].Score; ++End)
      ++(Rows[End].Positive ? Tied.Positives : Tied.Negatives);
    Visit(Above, Tied);
    Above.Positives += Tied.Positives;
    Above.Negatives += Tied.Negatives;
  }
  return Above;
}

} // namespace

double rocAuc(std::span<RankedRow> Rows) {
  double Wins = 0;
  Counts Total = forEachScore(Rows, [&](Counts Above, Counts Tied) {
    Wins += Tied.Negatives * (Above.Positives + (Tied.Positives / 2));
  });
  return Wins / (Total.Positives * Total.Negatives);
}

double averagePrecision(std::span<RankedRow> Rows) {
  double Sum = 0;
  Counts Total = forEachScore(Rows, [&](Counts Above, Counts Tied) {
    double Found = Above.Positives + Tied.Positives;
    Sum += Tied.Positives * Found / (Found + Above.Negatives + Tied.Negatives);
  });
  return Sum / Total.Positives;
}

} // namespace gnnc
