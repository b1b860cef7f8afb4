// An Indexer's operations against the standard library's, at sizes that take
// one block of a GPU and several.

#include "runtime/device/CommandIndexer.h"
#include "test/runtime/Samples.h"

#include <chrono>
#include <random>

namespace gnnc::test {
namespace {

class Indexing : public OnEveryDevice {
protected:
  /// On a GPU the column has room for more.
  RowColumn keys(Indexer &Ops, const RowList &Values) {
    RowColumn Keys = Ops.table(Values);
    if (!Ops.isHost())
      Keys.Size = {std::ssize(Values) + 100, Ops.store(Keys.Size).InUse};
    return Keys;
  }

  static RowList draw(int64_t Size, int32_t Least, int32_t Limit) {
    std::mt19937 Bits(Size);
    RowList Values(Size);
    for (int32_t &Value : Values)
      Value = std::uniform_int_distribution(Least, Limit - 1)(Bits);
    return Values;
  }

  void run(const std::function<void(Indexer &)> &Build) {
    Tables.clear();
    Ops = indexerOn(*Target, Tables);
    Ops->prepare([&] { Build(*Ops); });
    Ops->queue();
  }

  template <typename T> auto read(Column<T> From, int Extra = 0) {
    int64_t Size = From.Size.InUse
                       ? get<int64_t>(toAddress(From.Size.InUse), 1)[0]
                       : From.Size.Most;
    return get<std::remove_const_t<T>>(toAddress(From.Data), Size + Extra);
  }

  DeviceTables Tables;
  std::unique_ptr<Indexer> Ops;
};

TEST_P(Indexing, SortsStablyAndFindsTheGroups) {
  for (auto [Size, Limit] : {std::pair{0, 3},
                             {1, 1},
                             {33, 256},
                             {700, 255},
                             {40, 100'000},
                             {9001, 70'000}}) {
    RowList Keys = draw(Size, -1, Limit), Expected;
    RowColumn Order;
    Column<int64_t> Offsets;
    run([&](Indexer &Ops) {
      RowColumn Given = keys(Ops, Keys);
      Order = Ops.sort(Given, {nullptr, {Limit}});
      Ops.group(Given, false, Offsets = Ops.make<int64_t>({Limit}));
    });
    fillIdentity(Expected, Size);
    std::ranges::sort(Expected, {}, [&](int32_t Row) {
      return std::tuple(Keys[Row] < 0, Keys[Row], Row);
    });
    ASSERT_EQ(read(Order), Expected) << Size;
    std::vector<int64_t> Starts(Limit + 1);
    for (int32_t Key : Keys)
      Starts[Key + 1] += Key >= 0;
    std::partial_sum(Starts.begin(), Starts.end(), Starts.begin());
    ASSERT_EQ(read(Offsets, 1), Starts) << Size;
  }
}

TEST_P(Indexing, NumbersNodesAndBoundsInOrderOfArrival) {
  for (int64_t Size : {0, 50, 6000}) {
    std::array Nodes = {draw(Size / 3, 0, 900), draw(Size, 0, 900)};
    std::array<std::vector<int64_t>, 2> Bounds;
    std::array<RowList, 2> Expected;
    std::map<std::pair<int32_t, int64_t>, int32_t> Seen;
    RowList Distinct;
    for (int Part : {0, 1})
      for (int32_t Node : Nodes[Part]) {
        int64_t Bound =
            Bounds[Part].emplace_back((std::ssize(Bounds[Part]) % 3) << 40);
        auto [Entry, New] = Seen.try_emplace({Node, Bound}, Seen.size());
        Expected[Part].push_back(Entry->second);
        if (New)
          Distinct.push_back(Node);
      }
    NodeRows All;
    std::array<RowColumn, 2> Rows;
    run([&](Indexer &Ops) {
      All = {};
      for (int Part : {0, 1})
        Rows[Part] = Ops.number(All, keys(Ops, Nodes[Part]),
                                Ops.table(Bounds[Part]).Data, INT32_MAX);
    });
    ASSERT_EQ(read(All.Nodes), Distinct) << Size;
    ASSERT_EQ((std::array{read(Rows[0]), read(Rows[1])}), Expected) << Size;
  }
}

TEST_P(Indexing, CutsTheListThatTheHostCuts) {
  std::vector<int64_t> Offsets{0};
  for (int32_t Size : draw(5000, 0, 9))
    Offsets.push_back(Offsets.back() +
                      (Offsets.size() % 1000 == 0 ? Size * 700 : Size));
  const plan::WorkList List{{}, 16, 64, true};
  auto Cut = [&](Indexer &Ops) {
    return cutList(Ops, List, {Ops.table(Offsets).Data, {5000}},
                   boundList(List, 5000, Offsets.back(), INT64_MAX));
  };
  HostIndexer Host;
  const auto *Expected = static_cast<const int32_t *>(Cut(Host));
  ASSERT_GT(Expected[2], 0) << "the last round is empty";
  size_t Words = size_t{4} * (1 + Expected[0] + Expected[1] + Expected[2]);
  const void *Found = nullptr;
  run([&](Indexer &Ops) { Found = Cut(Ops); });
  EXPECT_EQ(get<int32_t>(toAddress(Found), Words),
            std::vector(Expected, Expected + Words));
}

GNNC_TEST_ON_EVERY_DEVICE(Indexing);

TEST(Calendar, AgreesWithTheStandardLibrary) {
  using namespace std::chrono;
  using plan::TimeFunction;
  for (int64_t Day = -800'000; Day < 200'000; ++Day) {
    sys_days Midnight{days(Day)};
    year_month_day Date(Midnight);
    int64_t Hour = (Day + 800'000) % 24,
            Time = microseconds(days(Day) + hours(Hour) + minutes(59)).count();
    auto Part = [&](TimeFunction Which) { return calendarPart(Which, Time); };
    ASSERT_EQ(
        (std::array{Part(TimeFunction::Year), Part(TimeFunction::Month),
                    Part(TimeFunction::Day), Part(TimeFunction::Weekday),
                    Part(TimeFunction::Hour)}),
        (std::array<int64_t, 5>{static_cast<int>(Date.year()),
                                static_cast<unsigned>(Date.month()),
                                static_cast<unsigned>(Date.day()),
                                weekday(Midnight).iso_encoding() - 1, Hour}));
  }
}

} // namespace
} // namespace gnnc::test
