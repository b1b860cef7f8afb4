#include "runtime/engine/WorkLists.h"
#include "runtime/device/index/HostIndexer.h"

#include <gtest/gtest.h>

#include <cstring>
#include <numeric>
#include <random>

namespace gnnc::test {
namespace {

using Offsets = std::vector<int64_t>;
using Edges = std::vector<int32_t>;

/// Many short and empty rows, and a few of up to `Longest` edges.
Offsets randomGroups(uint32_t Seed, int Rows, int64_t Longest) {
  std::mt19937 Random(Seed);
  Offsets Starts = {0};
  for (int Row = 0; Row < Rows; ++Row)
    Starts.push_back(
        Starts.back() +
        static_cast<int64_t>(Random() % (Random() % 8 ? 5 : Longest + 1)));
  return Starts;
}

std::vector<GnncWorkItem> entriesOf(const plan::WorkList &List,
                                    const Offsets &Starts) {
  HostIndexer Ops;
  int64_t Rows = std::ssize(Starts) - 1;
  const void *Cut = cutList(Ops, List, {Starts.data(), {Rows}},
                            boundList(List, Rows, Starts.back(), INT64_MAX));
  const auto *First = static_cast<const GnncWorkItem *>(Cut);
  return {First,
          First + sizeOfList(*static_cast<const GnncWorkHeader *>(Cut), Rows)
                      .entries()};
}

ListSize measureList(const plan::WorkList &List, const Offsets &Starts) {
  return sizeOfList(std::bit_cast<GnncWorkHeader>(entriesOf(List, Starts)[0]),
                    std::ssize(Starts) - 1);
}

/// The items of each round.
std::array<std::vector<GnncWorkItem>, GNNC_ROUNDS>
itemsOf(const plan::WorkList &List, const Offsets &Starts) {
  std::vector<GnncWorkItem> Entries = entriesOf(List, Starts);
  GnncWorkHeader Header{};
  std::memcpy(&Header, Entries.data(), sizeof(Header));
  std::array<std::vector<GnncWorkItem>, GNNC_ROUNDS> Rounds;
  auto Next = Entries.begin() + 1;
  for (int Round = 0; Round < GNNC_ROUNDS; ++Round) {
    Rounds[Round].assign(Next, Next + Header.Items[Round]);
    Next += Header.Items[Round];
  }
  EXPECT_EQ(Next, Entries.end());
  return Rounds;
}

/// Runs the list with a reducer that joins lists, and so keeps their order.
std::vector<Edges> edgesReached(const plan::WorkList &List,
                                const Offsets &Starts) {
  std::vector<Edges> Rows(Starts.size() - 1, {-1});
  std::vector<Edges> Pieces(measureList(List, Starts).Pieces);
  for (bool First = true; const auto &Round : itemsOf(List, Starts)) {
    std::vector<Edges> Earlier = Pieces;
    for (auto [Row, Begin, End, Piece] : Round) {
      Edges Joined;
      for (int32_t At = Begin; At < End; ++At)
        for (int32_t Edge : First ? Edges{At} : Earlier.at(At))
          Joined.push_back(Edge);
      (Piece < 0 ? Rows.at(Row) : Pieces.at(Piece)) = Joined;
    }
    First = false;
  }
  return Rows;
}

TEST(WorkList, GivesEachRowItsEdgesInOrder) {
  for (int64_t Longest : {3, 64, 65, 900, 20000}) {
    for (bool LongestFirst : {false, true}) {
      Offsets Starts = randomGroups(Longest, 60, Longest);
      std::vector<Edges> Rows =
          edgesReached({{}, 16, 64, LongestFirst}, Starts);
      for (size_t Row = 0; Row < Rows.size(); ++Row) {
        Edges Expected(Starts[Row + 1] - Starts[Row]);
        std::iota(Expected.begin(), Expected.end(), Starts[Row]);
        ASSERT_EQ(Rows[Row], Expected) << "row " << Row << " of " << Longest;
      }
    }
  }
}

TEST(WorkList, PutsTheLongestItemsFirst) {
  auto Length = [](const GnncWorkItem &Item) { return Item.End - Item.Begin; };
  auto Rounds = itemsOf({{}, 64, 64, true}, randomGroups(1, 200, 3000));
  EXPECT_EQ(Length(Rounds[0].front()), 64);
  EXPECT_TRUE(std::ranges::is_sorted(Rounds[0], std::greater(), Length));
  EXPECT_TRUE(std::ranges::is_sorted(Rounds[1], std::greater(), Length));
}

TEST(WorkList, CutsASmallGraphFinelyButOnlyIfItMustCut) {
  plan::WorkList List{{}, 16, 64, true};
  EXPECT_EQ(measureList(List, Offsets{0, 64, 100}), (ListSize{{2, 0, 0}, 0}));
  EXPECT_EQ(measureList(List, Offsets{0, 65, 70}), (ListSize{{6, 1, 0}, 5}));
}

TEST(WorkList, MergesAHugeRowInTwoShortRounds) {
  auto Rounds = itemsOf({{}, 16, 64, true}, {0, 4'000'000});
  ASSERT_EQ(Rounds[2].size(), 1U);
  for (const auto &Round : Rounds)
    for (const GnncWorkItem &Item : Round)
      ASSERT_LE(Item.End - Item.Begin, 256);
}

TEST(WorkList, StaysWithinItsBound) {
  std::vector<Offsets> Graphs;
  for (uint32_t Seed = 0; Seed < 60; ++Seed)
    Graphs.push_back(randomGroups(Seed, 1 + (Seed * Seed), 1 << (Seed % 15)));
  // Rows just past a limit make the most items for their edges.
  for (int64_t Size : {17, 65, 1025, 4097}) {
    for (int64_t Rows : {1, 200, 9000}) {
      Offsets &Starts = Graphs.emplace_back();
      for (int64_t Row = 0; Row <= Rows; ++Row)
        Starts.push_back(Row * Size);
    }
  }
  for (const Offsets &Starts : Graphs) {
    for (plan::WorkList List : {plan::WorkList{{}, 16, 64}, {{}, 512, 512}}) {
      ListSize Size = measureList(List, Starts);
      ListSize Bound =
          boundList(List, std::ssize(Starts) - 1, Starts.back(), INT64_MAX);
      ASSERT_LE(Size.Pieces, Bound.Pieces);
      for (int Round = 0; Round < GNNC_ROUNDS; ++Round)
        ASSERT_LE(Size.Items[Round], Bound.Items[Round]);
    }
  }
}

} // namespace
} // namespace gnnc::test
