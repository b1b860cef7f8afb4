#include "runtime/cli/Results.h"

#include "runtime/abi/Means.h"

#include <fmt/format.h>

#include <cmath>

namespace gnnc {

/// What follows the split in a key such as "val_loss", or nothing.
static std::string_view afterSplit(std::string_view Key) {
  const size_t End = Key.find('_');
  const bool HasSplit =
      End != Key.npos &&
      std::ranges::count(plan::SplitNames, Key.substr(0, End)) > 0;
  return HasSplit && Key != "train_seconds" ? Key.substr(End + 1) : "";
}

Scores metricsFirst(const plan::Plan &Plan, const Scores &Line) {
  Scores Ordered, Losses, Rest;
  for (const auto &[Key, Value] : Line.Entries) {
    const std::string_view Name = afterSplit(Key);
    if (const plan::Metric *Metric = plan::findNamed(Plan.Metrics, Name);
        Metric && Metric->Function != plan::NamedLoss)
      Ordered.add(Key, Value);
    else
      (Name.empty() ? Rest : Losses).add(Key, Value);
  }
  for (const Scores *Later : {&Losses, &Rest})
    std::ranges::copy(Later->Entries, std::back_inserter(Ordered.Entries));
  return Ordered;
}

RunSummary::RunSummary(std::span<const Scores> Runs) {
  const auto Count = static_cast<double>(Runs.size());
  for (const Scores::Entry &Each : Runs.front().Entries) {
    const std::string &Key = Each.Name;
    if (afterSplit(Key).empty() && Key != "loss" && Key != "epoch")
      continue;
    double Sum = 0, Squares = 0;
    for (const Scores &Run : Runs)
      Sum += Run.find(Key).value_or(NAN);
    for (const Scores &Run : Runs)
      Squares += std::pow(Run.find(Key).value_or(NAN) - (Sum / Count), 2);
    Mean.add(Key, Sum / Count);
    Deviation.add(Key, std::sqrt(Squares / (Count - 1)));
  }
}

std::string RunSummary::toTable() const {
  size_t Width = 0;
  for (const Scores::Entry &Each : Mean.Entries)
    Width = std::max(Width, Each.Name.size());
  std::string Text;
  for (size_t I = 0; I < Mean.Entries.size(); ++I) {
    const auto &[Name, Value] = Mean.Entries[I];
    Text += fmt::format(
        "\n  {:{}}  {}", Name, Width,
        std::isfinite(Value)
            ? fmt::format("{:.4g} +- {:.3g}", Value, Deviation.Entries[I].Value)
            : "undefined in some run");
  }
  return Text;
}

} // namespace gnnc
