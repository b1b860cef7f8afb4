// Metrics, settings and schedules against values worked out by hand.

#include "runtime/infer/metrics/Metric.h"
#include "runtime/infer/metrics/Scores.h"
#include "runtime/support/Error.h"
#include "runtime/train/Settings.h"

#include <gtest/gtest.h>

#include <cmath>

namespace gnnc::test {
namespace {

using Floats = std::vector<float>;

double measure(const char *Function, int64_t Categories, int64_t Rows,
               const Floats &Predictions, const Floats &Targets) {
  int64_t Width = std::ssize(Predictions) / Rows;
  int64_t Labels = std::ssize(Targets) / Rows;
  auto Measured = Metric::create({"m", Function, Categories}, Width, Labels);
  for (int64_t Row = 0; Row < Rows; ++Row)
    Measured->add(&Predictions[Row * Width], &Targets[Row * Labels]);
  return Measured->finish();
}

TEST(Metrics, ReadClassesFromColumnsLogitsOrCategories) {
  Floats Columns = {1, 0, 0, 0, 2, 1, 0, 5, 1, 0, 0, 1, 9, 0, 0};
  Floats Classes = {0, 1, 2, 2, NAN};
  EXPECT_DOUBLE_EQ(measure("accuracy", 3, 5, Columns, Classes), 0.75);
  EXPECT_DOUBLE_EQ(measure("accuracy", 3, 5, {0, 1, 1, 2, 0}, Classes), 0.75);
  EXPECT_DOUBLE_EQ(measure("f1", 3, 5, Columns, Classes), (1 + (4.0 / 3)) / 3);

  Floats Logits = {0.2F, -1, 3, 0, 1};
  EXPECT_DOUBLE_EQ(measure("accuracy", 0, 5, Logits, {1, 0, 0, 1, 1}), 0.6);
  EXPECT_DOUBLE_EQ(measure("f1", 2, 5, Logits, {1, 0, 0, 1, 1}), 2.0 / 3);
}

TEST(Metrics, GiveTiesTheirMeanRank) {
  Floats Logits = {0.9F, 0.5F, 0.5F, 0.5F, 0.1F}, Labels = {1, 0, 1, 0, 0};
  EXPECT_DOUBLE_EQ(measure("roc_auc", 0, 5, Logits, Labels), 5.0 / 6);
  EXPECT_DOUBLE_EQ(measure("average_precision", 0, 5, Logits, Labels), 0.75);
  EXPECT_DOUBLE_EQ(measure("roc_auc", 2, 3, {7, 7, 7}, {0, 1, 0}), 0.5);
}

TEST(Metrics, RankColumnsByTheirProbability) {
  // The second column alone would rank these the other way round, and their
  // sigmoids would tie.
  EXPECT_EQ(measure("roc_auc", 2, 2, {50, 100, 0, 60}, {0, 1}), 1);
  EXPECT_EQ(
      measure("roc_auc", 3, 3, {2, 0, 0, 9, 11, 9, -5, -5, -3}, {0, 1, 2}), 1);
  EXPECT_THROW(measure("roc_auc", 3, 1, {1}, {1}), Error);
}

TEST(Metrics, AverageTheLabelColumnsThatAreDefined) {
  EXPECT_DOUBLE_EQ(measure("roc_auc", 0, 3, {1, 1, 1, 2, 2, 2, 3, 3, 3},
                           {0, 0, 1, 1, 1, 1, NAN, 0, 1}),
                   0.75);
  Floats Predictions = {1, 0, 7, 5}, Targets = {0, 3, 0, NAN};
  EXPECT_DOUBLE_EQ(measure("mae", 0, 2, Predictions, Targets), (4.0 + 3) / 2);
  EXPECT_DOUBLE_EQ(measure("rmse", 0, 2, Predictions, Targets), (5.0 + 3) / 2);
}

TEST(Metrics, AreUndefinedAfterANanPredictionOrWithNoLabel) {
  for (const char *Function :
       {"accuracy", "f1", "roc_auc", "average_precision", "mae", "rmse"}) {
    EXPECT_TRUE(std::isnan(measure(Function, 0, 3, {1, NAN, 0}, {1, 1, 0})));
    EXPECT_TRUE(std::isnan(measure(Function, 0, 1, {1}, {NAN})));
    EXPECT_FALSE(std::isnan(measure(Function, 0, 3, {1, NAN, 0}, {1, NAN, 0})));
  }
}

TEST(Scores, AreValidJson) {
  EXPECT_EQ((Scores{{{"epoch", 100000}, {"a", 0.25}, {"b", NAN}}}.toJson()),
            R"({"epoch": 100000, "a": 0.25, "b": null})");
}

Settings settle(std::vector<plan::Setting> Keys,
                const std::vector<plan::Setting> &Flags = {}) {
  plan::Plan Plan;
  Plan.Declared.Parameters = {{"E"}, {"A_0.W"}, {"A_0.b"}};
  Plan.Declared.Settings = std::move(Keys);
  Plan.Metrics = {{"auc", "roc_auc"}};
  return {Plan, Flags};
}

TEST(Settings, LetFlagsAndLaterGlobsWin) {
  Settings Given = settle({{"lr", "A_*", "2"},
                           {"lr", "*.b", "3"},
                           {"lr", "", "1"},
                           {"monitor", "", "auc"}},
                          {{"lr", "", "4"}, {"optimizer", "", "adamw"}});
  EXPECT_EQ(Given.Rate.of("E"), 4);
  EXPECT_EQ(Given.Rate.of("A_0.W"), 2);
  EXPECT_EQ(Given.Rate.of("A_0.b"), 3);
  EXPECT_EQ(Given.Decay.of("E"), 0.01);
  EXPECT_EQ(Given.Monitor, "val_auc");
  EXPECT_EQ(settle({}).Decay.of("E"), 0);
}

TEST(Settings, RefuseBadFlags) {
  for (auto [Key, Value] : {std::pair{"lr", "-1"},
                            {"lr", "nan"},
                            {"lr", "1e99"},
                            {"lr", ""},
                            {"epochs", "1.5"},
                            {"epochs", "99999999999999999999"},
                            {"accumulate", "0"},
                            {"optimizer", "lion"},
                            {"monitor", "test_auc"},
                            {"fanout", "5,,5"},
                            {"schedule", "step(0,0.5)"},
                            {"schedule", "step(1"},
                            {"schedule", "plateau(patience=3,factor=1)"}})
    EXPECT_THROW(settle({}, {{Key, "", Value}}), UsageError) << Value;
}

TEST(Settings, GiveFurtherHopsTheLastFanout) {
  Fanouts Given = settle({{"fanout", "", "15,10"}}).Batch.Neighbours;
  EXPECT_EQ(Given.at("e", 0), 15);
  EXPECT_EQ(Given.at("e", 2), 10);
  EXPECT_FALSE(settle({{"fanout", "", "15"}}, {{"fanout", "", "-1,-1"}})
                   .Batch.Neighbours.anyLimit());
  EXPECT_THROW(settle({}, {{"fanout", "absent", "5"}}), UsageError);
}

std::vector<double> factors(const char *Text, std::vector<bool> Improved) {
  Schedule Rates = settle({{"schedule", "", Text}}).Rates;
  std::vector<double> Factors;
  for (int64_t Epoch = 0; Epoch < std::ssize(Improved); ++Epoch) {
    Factors.push_back(std::round(Rates.factorAt(Epoch, 5) * 1000) / 1000);
    Rates.observe(Improved[Epoch], 1);
  }
  return Factors;
}

TEST(Schedules, FollowTheirDefinitions) {
  using Doubles = std::vector<double>;
  std::vector<bool> Stalling = {true, false, false, false, false};
  EXPECT_EQ(factors("cosine(warmup = 2)", Stalling),
            (Doubles{0.5, 1, 1, 0.75, 0.25}));
  EXPECT_EQ(factors("step(2,0.5)", Stalling), (Doubles{1, 1, 0.5, 0.5, 0.25}));
  EXPECT_EQ(factors("plateau(0.1, 1)", Stalling), (Doubles{1, 1, 1, 0.1, 0.1}));
}

} // namespace
} // namespace gnnc::test
