// The pool, the arena and the runner, on kernels written by hand.

#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/device/cpu/ThreadPool.h"
#include "runtime/engine/Arena.h"
#include "runtime/feed/Runner.h"
#include "runtime/support/Error.h"
#include "test/runtime/Samples.h"

#include <numeric>
#include <random>
#include <thread>

namespace gnnc::test {
namespace {

TEST(ThreadPool, RunsEachTaskOnce) {
  for (int Threads : {1, 2, 5}) {
    ThreadPool Pool(Threads);
    for (int Round = 0; Round < 300; ++Round) {
      if (Round % 100 == 99)
        std::this_thread::sleep_for(std::chrono::milliseconds(3));
      std::vector<int> Runs(Round % 23);
      Pool.forEach(std::ssize(Runs), [&](int64_t Task) { ++Runs[Task]; });
      ASSERT_EQ(Runs, std::vector<int>(Runs.size(), 1));
    }
  }
}

TEST(ThreadPool, FinishesASideJobAndPassesOnErrors) {
  for (int Threads : {1, 3}) {
    ThreadPool Pool(Threads);
    int Calls = 0;
    auto Count = [&] { ++Calls; };
    auto Fail = [] { throw Error("failed"); };
    EXPECT_THROW(Pool.overlap(Fail, Count), Error);
    EXPECT_THROW(Pool.overlap(Count, Fail), Error);
    Pool.overlap([&] { Pool.forEach(9, [](int64_t) {}); }, Count);
    EXPECT_EQ(Calls, 3);
  }
}

TEST(Machine, NamesTheFeaturesThatItLacks) {
  EXPECT_EQ(missingCpuFeatures({"sse3", "unheard-of"}),
            std::vector<std::string>{"unheard-of"});
}

TEST(Arena, SharesRoomOnlyBetweenRangesThatDoNotMeet) {
  std::mt19937 Random(1);
  std::vector<ArenaRequest> Requests(200);
  for (ArenaRequest &Request : Requests) {
    Request = {256 * (1 + (Random() % 40)), static_cast<int>(Random() % 50)};
    Request.Last = Request.First + static_cast<int>(Random() % 6);
  }
  auto [Offsets, Bytes] = layOutArena(Requests);
  for (size_t A = 0; A < Requests.size(); ++A) {
    ASSERT_EQ(Offsets[A] % 256, 0U);
    ASSERT_LE(Offsets[A] + Requests[A].Bytes, Bytes);
    for (size_t B = 0; B < A; ++B)
      ASSERT_TRUE(Requests[A].Last < Requests[B].First ||
                  Requests[B].Last < Requests[A].First ||
                  Offsets[A] + Requests[A].Bytes <= Offsets[B] ||
                  Offsets[B] + Requests[B].Bytes <= Offsets[A]);
  }
}

TEST(Arena, HoldsAChainInTwoBuffers) {
  std::vector<ArenaRequest> Chain;
  for (int Step = 0; Step < 10; ++Step)
    Chain.push_back({1024, Step, Step + 1});
  EXPECT_EQ(layOutArena(Chain).Bytes, 2048U);
}

/// Logs its number of tasks and its round.
std::vector<std::pair<uint64_t, uint64_t>> Launches;

void logLaunch(const uint64_t *Arguments, int64_t Task) {
  if (Task == 0)
    Launches.emplace_back(Arguments[1], Arguments[2]);
}

class Running : public testing::Test {
protected:
  Running() {
    Given.Plan.Extents = {{.Sets = {Mols}, .Grain = 4, .Limit = 100},
                          {.Sets = {Mols}, .Scale = 9, .Limit = 5}};
    Program.Buffers = {{.Name = "h", .Place = "m.gnn:4", .Set = Mols}};
    Launches.clear();
  }

  Sample Given{1, 10};
  plan::Program Program{plan::Role::Predict};
  std::unique_ptr<Device> Target =
      openCpuDevice([](const std::string &) { return logLaunch; }, 2);
  Workspace Shared{Given.Plan, *Target};
  std::optional<FixedInputs> Inputs;

  /// Once the plan has all its programs.
  void open() {
    Inputs.emplace(std::make_unique<Structure>(Given.Plan, Given.Data),
                   *Target);
  }
};

TEST_F(Running, DoesInvariantStepsOnceAndMergesOnlyRowsThatWereCut) {
  MapId ByGraph = Given.map(plan::MapKind::Destination, Members);
  std::vector<int64_t> Offsets =
      EdgeSets(Given.Plan, Given.Data).stored(Members).Offsets;
  std::vector<int64_t> Sizes(Offsets.size());
  std::adjacent_difference(Offsets.begin(), Offsets.end(), Sizes.begin());
  int64_t Longest = std::ranges::max(Sizes);
  auto Cut = std::min<uint64_t>(std::ranges::count(Sizes, Longest), 3);
  Program.Steps = {{.Once = true, .Buffers = {BufferId(0)}, .Tasks = 1}};
  for (int64_t Item : {Longest, Longest - 1}) {
    int List = static_cast<int>(Given.Plan.Lists.size());
    Given.Plan.Lists.push_back({ByGraph, Item, Item});
    Program.Buffers.push_back(listInput(Given.Plan, List));
    Program.Steps.push_back(
        {.Buffers = {BufferId(0)}, .Tasks = 0, .List = List});
  }
  Program = Given.complete(Program);
  open();
  Runner Run(Shared, Program, *Inputs);
  Run.load();
  Run.startPass(0);
  Run.run(0, nullptr);
  decltype(Launches) Expected = {{5, 0}, {3, 0}, {3, 0}, {Cut, 1}};
  EXPECT_EQ(Launches, Expected);

  Launches.clear();
  size_t Before = allocationCount();
  Run.startPass(1);
  Run.run(0, nullptr);
  EXPECT_EQ(allocationCount(), Before);
  Expected.erase(Expected.begin());
  EXPECT_EQ(Launches, Expected);
}

TEST_F(Running, SharesEqualInvariantsAndFreesWhatOnlyTheyNeed) {
  Program.Buffers = {{.Kind = plan::BufferKind::TrainMask, .Set = Mols},
                     {.Kind = plan::BufferKind::Invariant, .Set = Mols},
                     {.Kind = plan::BufferKind::RowCount,
                      .Type = plan::ElementType::I64,
                      .Set = Mols}};
  Program.Steps = {
      {.Kernel = "a",
       .Once = true,
       .Buffers = {BufferId(0), BufferId(1)},
       .Inputs = 1},
      {.Kernel = "b", .Buffers = {BufferId(1), BufferId(2)}, .Inputs = 2}};
  plan::Program Same = Program, OtherKernel = Program, OtherInput = Program;
  Same.Steps[1].Kernel = OtherKernel.Steps[0].Kernel = "c";
  OtherInput.Buffers.front().Set = Atoms;
  for (plan::Program *Each : {&Program, &Same, &OtherKernel, &OtherInput})
    *Each = Given.complete(*Each);
  open();
  std::vector<Address> Addresses;
  MemoryReport Report;
  for (const plan::Program *Each :
       {&Program, &Same, &OtherKernel, &OtherInput}) {
    Runner Run(Shared, *Each, *Inputs);
    Run.reportMemory(Report);
    Run.load();
    Addresses.push_back(Run.addressOf(BufferId(1)));
  }
  EXPECT_EQ(Addresses[0], Addresses[1]);
  EXPECT_EQ(std::set(Addresses.begin(), Addresses.end()).size(), 3U);
  EXPECT_EQ(Report.Invariants, 3 * paddedSize(10 * sizeof(float)));

  Inputs->finishLoading();
  EXPECT_EQ(Inputs->addressOf(Program, BufferId(0)), 0U);
  EXPECT_NE(Inputs->addressOf(Program, BufferId(2)), 0U);
}

TEST_F(Running, NamesAValueThatCannotFit) {
  Program.Buffers.front().Width = int64_t{1} << 40;
  Program = Given.complete(Program);
  open();
  Runner Run(Shared, Program, *Inputs);
  try {
    Run.startPass(0);
    FAIL() << "40 TiB were allocated";
  } catch (const Error &Refusal) {
    EXPECT_NE(std::string(Refusal.what())
                  .find("value h on mol [10, 1099511627776] at m.gnn:4"),
              std::string::npos)
        << Refusal.what();
  }
}

} // namespace
} // namespace gnnc::test
