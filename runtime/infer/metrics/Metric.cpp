#include "runtime/infer/metrics/Metric.h"

#include "runtime/abi/Means.h"
#include "runtime/infer/metrics/Curves.h"
#include "runtime/support/Error.h"

#include <algorithm>
#include <cmath>

namespace gnnc {
namespace {

/// A mean that leaves out NaN, and is NaN if that leaves nothing.
class Average {
public:
  void add(double Value) {
    if (std::isnan(Value))
      return;
    Sum += Value;
    ++Count;
  }
  double value() const { return Sum / Count; }

private:
  double Sum = 0, Count = 0;
};

/// Takes each row's weighted sum and weight. It is undefined with no weight.
class WeightedMean final : public Metric {
public:
  void add(const float *RowSum, const float *RowWeight) override {
    Sum += *RowSum;
    Weight += *RowWeight;
  }
  double finish() override { return Weight == 0 ? NAN : Sum / Weight; }

private:
  double Sum = 0, Weight = 0;
};

class Regression final : public Metric {
public:
  Regression(bool Squared, int64_t PredictionWidth, int64_t TargetWidth)
      : Squared(Squared), PredictionWidth(PredictionWidth),
        TargetWidth(TargetWidth),
        Columns(std::max(PredictionWidth, TargetWidth)) {}

  void add(const float *Prediction, const float *Target) override {
    for (int64_t I = 0; I < std::ssize(Columns); ++I) {
      double Wanted = Target[I % TargetWidth];
      double Miss = Prediction[I % PredictionWidth] - Wanted;
      SawNan = SawNan || (std::isnan(Miss) && !std::isnan(Wanted));
      Columns[I].add(Squared ? Miss * Miss : std::abs(Miss));
    }
  }

  double finish() override {
    Average All;
    for (const Average &Column : Columns)
      All.add(Squared ? std::sqrt(Column.value()) : Column.value());
    return SawNan ? NAN : All.value();
  }

private:
  bool Squared, SawNan = false;
  int64_t PredictionWidth, TargetWidth;
  std::vector<Average> Columns;
};

/// `Labels` targets in a row, each with `Scores` predictions.
struct ClassLayout {
  int64_t Labels = 1, Scores = 1, Classes = 2;
};

class Classification : public Metric {
public:
  explicit Classification(ClassLayout Layout) : Layout(Layout) {}

  void add(const float *Prediction, const float *Target) final {
    for (int64_t Label = 0; Label < Layout.Labels; ++Label) {
      if (std::isnan(Target[Label]))
        continue;
      std::span Scores(Prediction + (Label * Layout.Scores), Layout.Scores);
      if (std::ranges::any_of(Scores, [](float S) { return std::isnan(S); }))
        SawNan = true;
      else
        addLabel(Label, Scores, classOf(Target[Label]));
    }
  }

  double finish() final {
    Average All;
    for (int64_t Label = 0; Label < Layout.Labels; ++Label)
      All.add(finishLabel(Label));
    return SawNan ? NAN : All.value();
  }

protected:
  virtual void addLabel(int64_t Label, std::span<const float> Scores,
                        int64_t Class) = 0;
  virtual double finishLabel(int64_t Label) = 0;

  /// With two classes, only the second counts as a positive.
  int64_t firstPositive() const { return Layout.Classes == 2 ? 1 : 0; }

  int64_t classOf(float Number) const {
    if (Layout.Classes == 2)
      return Number > 0.5F ? 1 : 0;
    return std::llround(
        std::clamp<double>(Number, 0, static_cast<double>(Layout.Classes - 1)));
  }

  ClassLayout Layout;

private:
  bool SawNan = false;
};

/// Accuracy and F1.
class Confusion final : public Classification {
public:
  Confusion(ClassLayout Layout, bool IsF1)
      : Classification(Layout), IsF1(IsF1),
        Tallies(Layout.Labels * Layout.Classes) {}

private:
  struct Tally {
    double Hits = 0, Predicted = 0, Actual = 0;
  };

  int64_t predict(std::span<const float> Scores) const {
    if (Scores.size() > 1)
      return std::ranges::max_element(Scores) - Scores.begin();
    if (Layout.Classes == 2)
      return Scores[0] > 0 ? 1 : 0;
    return classOf(Scores[0]);
  }

  void addLabel(int64_t Label, std::span<const float> Scores,
                int64_t Class) override {
    Tally *Column = &Tallies[Label * Layout.Classes];
    int64_t Predicted = predict(Scores);
    ++Column[Predicted].Predicted;
    ++Column[Class].Actual;
    Column[Class].Hits += Predicted == Class ? 1 : 0;
  }

  double finishLabel(int64_t Label) override {
    double Hits = 0, Rows = 0;
    Average F1;
    for (int64_t Class = 0; Class < Layout.Classes; ++Class) {
      const Tally &Counts = Tallies[(Label * Layout.Classes) + Class];
      Hits += Counts.Hits;
      Rows += Counts.Actual;
      if (Class >= firstPositive())
        F1.add(2 * Counts.Hits / (Counts.Predicted + Counts.Actual));
    }
    return IsF1 ? F1.value() : Hits / Rows;
  }

  bool IsF1;
  std::vector<Tally> Tallies;
};

/// ROC-AUC and average precision, which need every score.
class Ranked final : public Classification {
public:
  using Measure = double (*)(std::span<RankedRow>);

  Ranked(ClassLayout Layout, Measure Compute)
      : Classification(Layout), Compute(Compute),
        Lists(Layout.Labels * Layout.Classes) {}

private:
  /// Ranks rows as the class's probability does, without saturating.
  static double logOdds(std::span<const float> Scores, int64_t Class,
                        double LogTotal) {
    if (Scores.size() > 2)
      return Scores[Class] - LogTotal;
    return Scores.size() == 1 ? Scores[0] : double{Scores[1]} - Scores[0];
  }

  static double logSumExp(std::span<const float> Scores) {
    double Top = std::ranges::max(Scores), Sum = 0;
    for (float Score : Scores)
      Sum += std::exp(Score - Top);
    return Top + std::log(Sum);
  }

  void addLabel(int64_t Label, std::span<const float> Scores,
                int64_t Class) override {
    double LogTotal = Scores.size() > 2 ? logSumExp(Scores) : 0;
    for (int64_t Each = firstPositive(); Each < Layout.Classes; ++Each) {
      // Equal infinities have no difference, and are a tie.
      double Score = logOdds(Scores, Each, LogTotal);
      Lists[(Label * Layout.Classes) + Each].push_back(
          {std::isnan(Score) ? 0 : Score, Each == Class});
    }
  }

  double finishLabel(int64_t Label) override {
    Average All;
    for (int64_t Class = firstPositive(); Class < Layout.Classes; ++Class)
      All.add(Compute(Lists[(Label * Layout.Classes) + Class]));
    return All.value();
  }

  Measure Compute;
  std::vector<std::vector<RankedRow>> Lists;
};

} // namespace

std::unique_ptr<Metric> Metric::create(const plan::Metric &Described,
                                       int64_t PredictionWidth,
                                       int64_t TargetWidth) {
  const std::string &Function = Described.Function;
  if (plan::isMean(Function))
    return std::make_unique<WeightedMean>();
  if (!isHigherBetter(Described))
    return std::make_unique<Regression>(Function == "rmse", PredictionWidth,
                                        TargetWidth);

  ClassLayout Layout{TargetWidth, PredictionWidth / TargetWidth};
  Layout.Classes = std::max<int64_t>({Layout.Scores, Described.Categories, 2});
  bool Counts = Function == "accuracy" || Function == "f1";
  if (Layout.Labels * Layout.Scores != PredictionWidth ||
      (!Counts && Layout.Classes > std::max<int64_t>(Layout.Scores, 2)))
    throw Error(
        "the metric " + quote(Described.Name) +
        " needs one logit, or one score for each class, for each label");
  if (Counts)
    return std::make_unique<Confusion>(Layout, Function == "f1");
  if (Function == "roc_auc")
    return std::make_unique<Ranked>(Layout, rocAuc);
  if (Function == "average_precision")
    return std::make_unique<Ranked>(Layout, averagePrecision);
  throw Error("this trainer cannot compute the metric " + quote(Function));
}

bool isHigherBetter(const plan::Metric &Described) {
  if (plan::isMean(Described.Function))
    return Described.Function == plan::RisingMean;
  return Described.Function != "mae" && Described.Function != "rmse";
}

} // namespace gnnc
