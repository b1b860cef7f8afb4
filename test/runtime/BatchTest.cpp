#include "runtime/feed/Runner.h"
#include "runtime/feed/collate/GraphSource.h"
#include "test/runtime/Samples.h"
#include "test/runtime/WrittenBytes.h"

namespace gnnc::test {
namespace {

RowList firstGraphs(size_t Count) {
  RowList Graphs;
  fillIdentity(Graphs, Count);
  return Graphs;
}

std::vector<RowList> batchesOf(RowBatches &Batches, uint64_t Epoch) {
  std::vector<RowList> Lists;
  for (int64_t Batch = 0, Count = Batches.arrange(Epoch); Batch < Count;
       ++Batch) {
    BatchRequest Request;
    Batches.request(Batch, Request);
    Lists.push_back(Request.Own);
  }
  return Lists;
}

TEST(RowBatches, ShufflesBySeedAndEpochAlone) {
  auto Make = [](uint64_t Seed) {
    return RowBatches(firstGraphs(30), 7, Seed, Seed > 0, {});
  };
  RowBatches First = Make(1), Again = Make(1), Other = Make(2), Fixed = Make(0);
  EXPECT_NE(batchesOf(First, 1), batchesOf(First, 2));
  EXPECT_EQ(batchesOf(First, 3), batchesOf(Again, 3));
  EXPECT_NE(batchesOf(First, 3), batchesOf(Other, 3));
  EXPECT_EQ(batchesOf(Fixed, 3).back(), (RowList{28, 29}));

  RowList All;
  for (const RowList &Batch : batchesOf(First, 4))
    All.insert(All.end(), Batch.begin(), Batch.end());
  std::ranges::sort(All);
  EXPECT_EQ(All, firstGraphs(30));
}

TEST(RowBatches, FillsItsBudgetsAndSetsLargerGraphsApart) {
  Sample Given(2, 60);
  PackedGraphs Packed(Given.Data, MolTable);
  RowBatches Batches(firstGraphs(60), 0, 5, true, {},
                     budgetOf(Given.Data, Packed, {0, 6, 11}));
  auto Fits = [&](const RowList &Graphs) {
    int Nodes = 0, Edges = 0;
    for (int32_t Graph : Graphs) {
      Nodes += Packed.size(AtomTable, Graph);
      Edges += Packed.size(BondTable, Graph);
    }
    return Nodes <= 6 && Edges <= 11;
  };
  std::vector<RowList> Lists = batchesOf(Batches, 0);
  EXPECT_FALSE(std::ranges::all_of(Lists, Fits));
  for (size_t I = 0; I + 1 < Lists.size(); ++I) {
    EXPECT_TRUE(Fits(Lists[I]) || Lists[I].size() == 1);
    Lists[I].push_back(Lists[I + 1][0]);
    EXPECT_FALSE(Fits(Lists[I]));
  }
}

class Collation : public OnEveryDevice {
protected:
  std::shared_ptr<RowBatches> order() const {
    return std::make_shared<RowBatches>(firstGraphs(23), 5, 9, true,
                                        RankInJob());
  }

  void start(bool OnDevice, int Builders) {
    Shared.emplace(Given.Plan, *Target);
    Shared->Builders = Builders;
    Shared->Placed.BuildsOnDevice = OnDevice;
    Whole.emplace(std::make_unique<Structure>(Given.Plan, Given.Data), *Target);
    Resident.emplace(Given.Plan, Given.Data, *Target, Packed);
    Run.emplace(*Shared, Given.Inputs, *Whole,
                batchesOfGraphs(Given.Plan, Given.Inputs, Given.Data, Packed,
                                order(), order()->rows(), nullptr, Resident));
    MemoryReport Report;
    Run->reportMemory(Report);
    Resident->load();
    Run->load();
  }

  /// Against a structure that has never seen another batch.
  void expectInputs(const RowList &Graphs) {
    Structure Graph(Given.Plan, Given.Data);
    Graph.selection().selectGraphs(Packed, Graphs);
    IndexBuilder Indexes(Given.Plan, Graph.indexer(), Graph);
    for (SetId Set : Given.Inputs.Sets)
      ASSERT_EQ(Run->sizes().Rows[Set], Indexes.rows(Given.Inputs, Set).Most);
    for (BufferId Id : Given.Inputs.Inputs) {
      const plan::Buffer &Input = Given.Inputs.Buffers[Id];
      size_t Bytes = writtenBytes(Given.Plan, Input, Run->sizes());
      const auto *Expected =
          static_cast<const char *>(Indexes.build(Given.Inputs, Id));
      ASSERT_EQ(get<char>(Run->addressOf(Id), Bytes),
                std::vector(Expected, Expected + Bytes))
          << "buffer " << Id.Number;
    }
  }

  void expectEveryBatch() {
    for (uint64_t Epoch : {0, 1, 2, 0}) {
      std::vector<RowList> Batches = batchesOf(*order(), Epoch);
      ASSERT_EQ(Run->startPass(Epoch), 5);
      for (int64_t Batch : {0, 1, 1, 2, 3, 4}) {
        Run->run(Batch, nullptr);
        expectInputs(Batches[Batch]);
      }
    }
  }

  Sample Given{3, 25};
  PackedGraphs Packed{Given.Data, MolTable};
  std::optional<Workspace> Shared;
  std::optional<FixedInputs> Whole;
  std::optional<ResidentGraphs> Resident;
  std::optional<Runner> Run;
};

TEST_P(Collation, SendsEachBatchFromTheHost) {
  start(/*OnDevice=*/false, 0);
  expectEveryBatch();
}

TEST_P(Collation, BuildsAheadOnThreadsAndAcrossEpochs) {
  start(/*OnDevice=*/false, 7);
  expectEveryBatch();
}

TEST_P(Collation, CutsTheSameBatchesFromAResidentDataset) {
  start(/*OnDevice=*/true, 0);
  ASSERT_EQ(Run->feeder()->buildsOnDevice(), !Target->isHost());
  expectEveryBatch();
}

TEST_P(Collation, AllocatesNothingOnceWarm) {
  if (!Target->isHost())
    GTEST_SKIP() << "a driver's own allocations would be counted";
  start(/*OnDevice=*/false, 0);
  auto CountAllocations = [&] {
    int64_t Batches = Run->startPass(0);
    size_t Before = allocationCount();
    for (int64_t Batch = 0; Batch < Batches; ++Batch)
      Run->run(Batch, nullptr);
    return allocationCount() - Before;
  };
  EXPECT_GT(CountAllocations(), 0U);
  EXPECT_EQ(CountAllocations(), 0U);
}

GNNC_TEST_ON_EVERY_DEVICE(Collation);

} // namespace
} // namespace gnnc::test
