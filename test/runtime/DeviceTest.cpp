// One suite for every device.

#include "runtime/support/Error.h"
#include "test/runtime/Samples.h"

#include <cmath>

namespace gnnc::test {
namespace {

using Floats = std::vector<float>;

void expectNear(const Floats &Actual, const Floats &Expected) {
  ASSERT_EQ(Actual.size(), Expected.size());
  for (size_t I = 0; I < Actual.size(); ++I)
    ASSERT_NEAR(Actual[I], Expected[I], 2e-6) << "element " << I;
}

class Memory : public OnEveryDevice {};

TEST_P(Memory, IsAlignedAndMovesInOrder) {
  constexpr size_t Count = 700001;
  std::vector<int32_t> Values(Count);
  std::iota(Values.begin(), Values.end(), 1);
  DeviceBuffer From = put(Values);
  DeviceBuffer To(*Target, From.size(), "a test");
  EXPECT_EQ(To.address() % GNNC_BUFFER_ALIGNMENT, 0U);
  Target->copy(To.address(), From.address(), From.size());
  Target->zero(From.address(), From.size());
  Target->zero(To.address() + 4, 8);
  Target->copy(To.address(), From.address(), 0);
  Values[1] = Values[2] = 0;
  EXPECT_TRUE(get<int32_t>(To.address(), Count) == Values);
}

TEST_P(Memory, ReportsThatItHasRunOut) {
  EXPECT_THROW(DeviceBuffer(*Target, size_t{1} << 48, "a test"), Error);
  EXPECT_THROW(Target->findKernel("absent"), Error);
}

TEST_P(Memory, RecordsWithoutRunningAndReplaysOnNewValues) {
  DeviceBuffer From = put(Floats{1}), To = put(Floats{0});
  auto Recorded =
      Target->record([&] { Target->copy(To.address(), From.address(), 4); });
  EXPECT_EQ(get<float>(To.address(), 1), Floats{0});
  for (float Value : {2.0F, 3.0F}) {
    Target->upload(From.address(), &Value, sizeof(Value));
    bool Worked = false;
    Target->overlap([&] { Recorded->replay(); }, [&] { Worked = true; });
    EXPECT_TRUE(Worked);
    EXPECT_EQ(get<float>(To.address(), 1), Floats{Value});
  }
}

TEST_P(Memory, SumsPartialsOfSeveralWidthsAtOnce) {
  for (int Rows : {1, 2, 37, 300, 2100}) {
    PartialSums Sums;
    std::vector<DeviceBuffer> Inputs, Results;
    std::vector<Floats> Wanted;
    for (int Width : {1, Rows > 2 ? 1031 : 9001, 40}) {
      Floats Partials, &Expected = Wanted.emplace_back(Width + 1);
      for (int I = 0; I < Rows * Width; ++I)
        Expected[I % Width] += Partials.emplace_back((I * 7 % 13) - 6);
      Floats Stale(Width + 1, Expected.back() = 99);
      Sums.Each[Sums.Count++] = {Inputs.emplace_back(put(Partials)).address(),
                                 Results.emplace_back(put(Stale)).address(),
                                 Width, Rows};
    }
    Target->sumPartials(Sums);
    for (size_t I = 0; I < Wanted.size(); ++I)
      expectNear(get<float>(Results[I].address(), Wanted[I].size()), Wanted[I]);
  }
}

GNNC_TEST_ON_EVERY_DEVICE(Memory);

class Steps : public OnEveryDevice {
protected:
  /// Updates the elements of `Chunks`.
  void start(const Floats &Values, const std::vector<UpdateChunk> &Chunks,
             Update Settings, TrainingState Initial = {}) {
    Count = Values.size();
    auto Keep = [&](const auto &Held) {
      return Owned.emplace_back(put(Held)).address();
    };
    Step = Settings;
    Step.State = Keep(std::vector{Initial});
    Step.Weights = Keep(Values);
    Step.Gradients = Keep(Floats(Count));
    Step.FirstMoments = Keep(Floats(Count));
    Step.SecondMoments = Keep(Floats(Count));
    Step.Chunks = Keep(Chunks);
    Step.ChunkSquares = Keep(std::vector<double>(Chunks.size()));
    Step.ChunkCount = std::ssize(Chunks);
  }

  void take(const Floats &Gradients, float Loss = 1) {
    DeviceBuffer Held = put(Floats{Loss});
    Target->upload(Step.Gradients, Gradients.data(), Count * sizeof(float));
    Target->endBatch({.State = Step.State, .Loss = Held.address()});
    Target->update(Step);
  }

  Floats afterThreeSteps(Update Settings) {
    start({1, -2, 0.5}, {{0, 3, 0.1F, 0.2F}}, Settings);
    take({0.5, -2, 0});
    take({1.5, 1, -0.25});
    take({-3, 0.5, 4});
    return weights();
  }

  Floats weights() { return get<float>(Step.Weights, Count); }
  TrainingState state() { return get<TrainingState>(Step.State, 1)[0]; }

  std::vector<DeviceBuffer> Owned;
  Update Step;
  size_t Count = 0;
};

// The expected values are those of PyTorch's optimisers, in float64.
TEST_P(Steps, MatchPyTorch) {
  expectNear(afterThreeSteps({.Kind = Optimizer::Adam}),
             {0.8199423F, -1.821372F, 0.3675045F});
  expectNear(afterThreeSteps({.Kind = Optimizer::AdamW}),
             {0.7786651F, -1.7541041F, 0.4833507F});
  expectNear(afterThreeSteps({.Kind = Optimizer::Sgd, .Momentum = 0.9F}),
             {0.775992F, -1.490544F, 0.091856F});
  expectNear(afterThreeSteps({.Kind = Optimizer::Sgd, .ClipNorm = 2}),
             {0.8670102F, -1.8139399F, 0.3358901F});
}

TEST_P(Steps, UseEachChunksRateAndLeaveTheRestAlone) {
  Floats Expected(5000, 1), Gradients(5000, 2);
  start(Expected, {{0, 4096, 0.5F, 0}, {4160, 777, 0.25F, 2}},
        {.Kind = Optimizer::Sgd}, {.RateFactor = 0.5F});
  Gradients[4100] = NAN;
  take(Gradients);
  std::fill_n(Expected.begin(), 4096, 0.5F);
  std::fill_n(Expected.begin() + 4160, 777, 0.5F);
  expectNear(weights(), Expected);
}

TEST_P(Steps, AccumulateByWeight) {
  start({0}, {{0, 1, 1, 0}}, {.Kind = Optimizer::Sgd}, {.LossScale = 4});
  auto Add = [&](float Gradient, float Weight, int32_t First) {
    DeviceBuffer Values = put(Floats{Gradient * 4}), Loss = put(Floats{3});
    DeviceBuffer Rows = put(Floats{Weight});
    Target->endBatch({Step.State, Loss.address(), Rows.address(),
                      Values.address(), Step.Gradients, 1, First});
  };
  Add(100, 9, 1);
  Add(1, 3, 1);
  Add(5, 1, 0);
  Target->update(Step);
  EXPECT_EQ(weights(), Floats{-2});
  EXPECT_EQ(state().LossTotal, 9);
}

TEST_P(Steps, SkipAnOverflowAndAdaptTheScale) {
  start({0}, {{0, 1, 1, 0}}, {.Kind = Optimizer::Sgd, .DynamicScale = 1},
        {.LossScale = 8});
  DeviceBuffer Statistic = put(Floats{0}), Next = put(Floats{7});
  auto Commit = [&] {
    Target->commit({Step.State, Statistic.address(), Next.address(), 1});
    return get<float>(Statistic.address(), 1)[0];
  };
  take({INFINITY});
  EXPECT_EQ(Commit(), 0);
  TrainingState Skipped = state();
  EXPECT_EQ(std::tuple(Skipped.LossScale, Skipped.Skipped, Skipped.Updates),
            std::tuple(4, 1, 0));

  Skipped.CalmUpdates = LossScaleGrowthInterval - 1;
  Target->upload(Step.State, &Skipped, sizeof(Skipped));
  take({4});
  EXPECT_EQ(Commit(), 7);
  EXPECT_EQ(weights(), Floats{-1});
  EXPECT_EQ(state().LossScale, 8);

  for (int Tries = 0; Tries < 18; ++Tries)
    take({NAN});
  EXPECT_EQ(state().Stopped, Fault::Gradient);
}

TEST_P(Steps, FreezeTheWeightsAfterAFault) {
  for (Fault Kind : {Fault::Loss, Fault::Gradient}) {
    start({3}, {{0, 1, 1, 0}}, {});
    take({Kind == Fault::Gradient ? NAN : 1}, Kind == Fault::Loss ? NAN : 1);
    take({1});
    EXPECT_EQ(state().Stopped, Kind);
    EXPECT_EQ(weights(), Floats{3});
  }
}

GNNC_TEST_ON_EVERY_DEVICE(Steps);

} // namespace
} // namespace gnnc::test
