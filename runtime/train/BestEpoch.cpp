#include "runtime/train/BestEpoch.h"

#include "runtime/abi/Means.h"
#include "runtime/infer/metrics/Metric.h"

#include <cmath>

namespace gnnc {

std::string BestEpoch::chooseMonitor(const plan::Plan &Plan,
                                     const Settings &Given,
                                     const Scores &Latest) {
  std::vector<std::string> Wanted = {Given.Monitor, "val_loss"};
  auto Usual = std::ranges::find_if(Plan.Metrics, [](const plan::Metric &Each) {
    return Each.Function != plan::NamedLoss && Each.Function != plan::PlainMean;
  });
  if (Usual != Plan.Metrics.end())
    Wanted.insert(Wanted.begin() + 1, "val_" + Usual->Name);
  auto Found = std::ranges::find_if(Wanted, [&](const std::string &Key) {
    return Latest.find(Key).has_value();
  });
  Chosen = true;
  Monitor = Found == Wanted.end() ? "" : *Found;
  for (const plan::Metric &Metric : Plan.Metrics)
    if (Monitor == "val_" + Metric.Name)
      HigherIsBetter = isHigherBetter(Metric);

  // Without validation rows, no metric is expected to have a value.
  const std::string &First =
      Given.Monitor.empty() && !Monitor.empty() ? Wanted[1] : Given.Monitor;
  if (!First.empty() && Monitor != First)
    return First + " has no value, so the best epoch is " +
           (Monitor.empty() ? "the last" : "picked by " + Monitor);
  if (!std::isfinite(Latest.find(Monitor).value_or(0)))
    return Monitor + " has no value, so it picks no epoch and spends no "
                     "patience; the last epoch is kept unless it gets one";
  if (Monitor.empty() &&
      (Given.Patience > 0 || Given.Rates.Kind == Schedule::Form::Plateau))
    return "patience and the plateau schedule do nothing without validation; "
           "give --monitor train_loss to use the training loss";
  return {};
}

bool BestEpoch::review(int64_t Number, const Scores &Latest, Schedule &Rates) {
  if (Epoch == 0)
    Line = Latest;
  std::optional<double> Value = Latest.find(Monitor);
  if (!Value)
    return false;
  int64_t Elapsed = Number - std::exchange(Reviewed, Number);
  if (!std::isfinite(*Value)) {
    Unjudged += Elapsed;
    return false;
  }
  double Best = *Line.find(Monitor);
  bool Improved = Epoch == 0 || std::isnan(Best) ||
                  (HigherIsBetter ? *Value > Best : *Value < Best);
  Rates.observe(Improved, Elapsed);
  if (Improved) {
    Epoch = Number;
    Unjudged = 0;
    Line = Latest;
  }
  return Improved;
}

void BestEpoch::forgetScores() {
  for (auto &[Name, Value] : Line.Entries)
    if (Name == Monitor || Name.starts_with("val_") ||
        Name.starts_with("test_"))
      Value = NAN;
}

} // namespace gnnc
