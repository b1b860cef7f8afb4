#include "runtime/device/math/SampleMath.h"

#include <gtest/gtest.h>

#include <algorithm>
#include <cmath>
#include <set>

namespace gnnc::test {

// One size for each method.
TEST(Picking, IsDistinctAndEven) {
  constexpr int Trials = 1500;
  for (auto [Count, Taken] : {std::pair{12, 5}, {100, 70}, {300, 70}}) {
    std::vector<int> Times(Count);
    std::vector<int32_t> Picks(Taken);
    for (int Trial = 0; Trial < Trials; ++Trial) {
      pickDistinct(Count, Random(1).of(Trial), Picks.data(), Taken);
      ASSERT_EQ(std::set(Picks.begin(), Picks.end()).size(), Picks.size());
      for (int32_t Pick : Picks)
        ++Times.at(Pick);
    }
    double Share = static_cast<double>(Taken) / Count;
    for (int Each : Times)
      EXPECT_NEAR(Each, Trials * Share,
                  4.5 * std::sqrt(Trials * Share * (1 - Share)));
  }
}

// A pass over the neighbours in each would take hours.
TEST(Picking, DoesNotVisitEveryNeighbour) {
  for (int Taken : {10, 100}) {
    std::vector<int32_t> Picks(Taken);
    int32_t Largest = 0;
    for (int Trial = 0; Trial < 2000; ++Trial) {
      pickDistinct(INT32_MAX, Random(Trial), Picks.data(), Taken);
      Largest = std::max(Largest, std::ranges::max(Picks));
    }
    EXPECT_GT(Largest, INT32_MAX / 100 * 99);
  }
}

} // namespace gnnc::test
