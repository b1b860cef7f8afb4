// The outputs, the loss and the metrics of a first model that has a label.

#include "importer/init/Network.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace gnnc::importer {
namespace {

/// Below this share of an even one, a class is rare, and at twice that uneven.
constexpr double RareShare = 0.3;

/// A number, or a list of them.
std::string listOf(std::span<const double> Numbers, int Digits) {
  Terms Spelled;
  for (const double Number : Numbers)
    Spelled.push_back(fmt::format("{:.{}g}", Number, Digits));
  return Spelled.size() == 1 ? Spelled.front()
                             : fmt::format("[{}]", fmt::join(Spelled, ", "));
}

/// The root of the imbalance lets a rare class count without drowning the rest.
double weightOf(double Share, double Others) {
  return Share > 0 ? std::sqrt(std::max(Others / Share, 1.0)) : 1;
}

void writeClasses(ModelText &Out, const std::string &Hidden) {
  const std::string Label = Out.Chosen.Label->path();
  const std::vector<double> &Shares = Out.Chosen.Shares;
  const double Most = std::ranges::max(Shares);
  double Least = Most;
  std::vector<double> Weights;
  for (const double Share : Shares) {
    Least = Share > 0 ? std::min(Least, Share) : Least;
    Weights.push_back(weightOf(Share, Most));
  }
  const bool Binary = Shares.size() == 2;
  const double Evenness = Least * static_cast<double>(Shares.size());
  // Among many classes some are always small.
  const bool Rare = Evenness < RareShare && Most > 0.7;
  Out.line(
      fmt::format("output $logits = Linear({}, {})", Hidden, Shares.size()));
  Out.line("output $predicted = argmax($logits)");
  // Weights in the loss raise the odds of a class by as much.
  if (Binary)
    Out.line(fmt::format(
        "output $probability = sigmoid($logits[1] - $logits[0]{})  # of the "
        "second class",
        Rare ? fmt::format(" - log({:.3g})", Weights[1] / Weights[0]) : ""));
  if (!Rare) {
    Out.line(fmt::format("loss cross_entropy($logits, {})", Label));
  } else {
    Out.line(
        fmt::format("# The rarest class has {:.2g}% of the training rows, so "
                    "its rows count for more.",
                    100 * Least));
    Out.line(fmt::format("loss cross_entropy($logits, {0}), weight = {1}[{0}]",
                         Label, listOf(Weights, 3)));
  }
  Terms Metrics{"accuracy"};
  if (Binary)
    Metrics.insert(Evenness < 2 * RareShare ? Metrics.begin() : Metrics.end(),
                   "roc_auc");
  // The first metric chooses the epoch.
  if (Rare && Binary && Shares[0] < Shares[1])
    Out.line(fmt::format(
        "metric average_precision($logits[0] - $logits[1], {} == 0)", Label));
  else if (Rare)
    Metrics.insert(Metrics.begin(), "average_precision");
  for (const std::string &Metric : Metrics)
    Out.line(fmt::format("metric {}($logits, {})", Metric, Label));
}

void writeFlags(ModelText &Out, const std::string &Hidden) {
  const std::string Label = Out.Chosen.Label->path();
  const std::vector<double> &Shares = Out.Chosen.Shares;
  double Mean = 0;
  for (const double Share : Shares)
    Mean += Share / static_cast<double>(Shares.size());
  const bool Rare = 2 * Mean < RareShare;
  Out.line(
      fmt::format("output $logits = Linear({}, {})", Hidden, Shares.size()));
  Out.line(fmt::format("loss binary_cross_entropy($logits, {}){}", Label,
                       Rare ? fmt::format(", weight = 1 + {:.3g} * {}",
                                          weightOf(Mean, 1 - Mean) - 1, Label)
                            : ""));
  if (Rare)
    Out.line(fmt::format("metric average_precision($logits, {})", Label));
  Out.line(fmt::format("metric roc_auc($logits, {})", Label));
}

void writeRegression(ModelText &Out, const std::string &Hidden) {
  const std::string Label = Out.Chosen.Label->path();
  std::vector<double> Means, Deviations;
  for (const Moments &Column : Out.Chosen.Label->Values.Columns) {
    Means.push_back(Column.Mean);
    Deviations.push_back(Column.Deviation > 0 ? Column.Deviation : 1);
  }
  Out.line(
      "# The mean and the deviation of each label let the layers work with "
      "numbers near 1.");
  Out.line(fmt::format("$label_mean, $label_deviation = {}, {}",
                       listOf(Means, 7), listOf(Deviations, 4)));
  Out.line(fmt::format(
      "output $predicted = $label_mean + $label_deviation * Linear({}, {})",
      Hidden, Means.size()));
  Out.line(
      fmt::format("loss (($predicted - {}) / $label_deviation) ^ 2", Label));
  Out.line(fmt::format("metric rmse($predicted, {})", Label));
  Out.line(fmt::format("metric mae($predicted, {})", Label));
  // The largest label would decide those two alone.
  if (Means.size() > 1)
    Out.Settings.emplace_back("monitor = \"loss\"");
}

} // namespace

void writeHead(ModelText &Out, const std::string &Hidden) {
  if (Out.Chosen.Goal == Task::Classes)
    writeClasses(Out, Hidden);
  else if (Out.Chosen.Goal == Task::Flags)
    writeFlags(Out, Hidden);
  else
    writeRegression(Out, Hidden);
}

} // namespace gnnc::importer
