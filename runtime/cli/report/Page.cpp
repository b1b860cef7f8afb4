#include "runtime/cli/report/Page.h"

#include "runtime/cli/report/Chart.h"
#include "runtime/cli/report/Html.h"
#include "runtime/cli/report/StepPicture.h"
#include "runtime/cli/report/Style.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>
#include <array>
#include <cmath>

namespace gnnc::report {
namespace {

constexpr std::array Splits = {"train", "val", "test"};

void addOnce(std::vector<std::string> &List, const std::string &Item) {
  if (std::ranges::count(List, Item) == 0)
    List.push_back(Item);
}

std::string nameOf(std::span<const Run> Runs, size_t Position) {
  return Runs.size() == 1
             ? escaped(Runs[0].Name)
             : fmt::format("<i class='c{}'></i> {}", Position % Colours,
                           escaped(Runs[Position].Name));
}

/// "loss" and each metric.
std::vector<std::string> measuresOf(std::span<const Run> Runs) {
  std::vector<std::string> Names = {"loss"};
  for (const Run &Each : Runs)
    for (const Curve &Logged : Each.Curves)
      if (Logged.Key.starts_with("val_") || Logged.Key.starts_with("test_"))
        addOnce(Names, Logged.Key.substr(Logged.Key.find('_') + 1));
  return Names;
}

/// Empty if the log has no key for it.
std::string keyOf(std::string_view Split, const std::string &Measure) {
  if (Split == "train")
    return Measure == "loss" ? Measure : "";
  return fmt::format("{}_{}", Split, Measure);
}

/// A row for each label and a column for each run. `Cell` gives plain text.
template <typename Function>
std::string tableOf(std::span<const Run> Runs,
                    std::span<const std::string> Labels, const Function &Cell) {
  std::string Html = "<div class='wide'><table><tr><td></td>";
  for (size_t I = 0; I < Runs.size(); ++I)
    Html += "<th>" + nameOf(Runs, I) + "</th>";
  Html += "</tr>\n";
  for (const std::string &Label : Labels) {
    std::string Cells;
    bool Any = false;
    for (const Run &Each : Runs) {
      const std::string Text = Cell(Each, Label);
      Any |= !Text.empty();
      Cells += "<td>" + escaped(Text) + "</td>";
    }
    if (Any)
      Html += "<tr><th>" + escaped(Label) + "</th>" + Cells + "</tr>\n";
  }
  return Html + "</table></div>\n";
}

std::string showLatest(std::span<const Run> Runs) {
  std::vector<std::string> Keys = {"epoch"};
  for (const std::string &Measure : measuresOf(Runs))
    for (const char *Split : Splits)
      addOnce(Keys, keyOf(Split, Measure));
  Keys.insert(Keys.end(), {"device_bytes", "peak_host_bytes"});
  return tableOf(Runs, Keys, [](const Run &Of, const std::string &Key) {
    if (Of.curve(Key).empty())
      return std::string();
    const double Value = Of.curve(Key).back().Value;
    if (std::isnan(Value))
      return std::string("undefined");
    if (Key == "device_bytes" || Key == "peak_host_bytes")
      return formatBytes(static_cast<uint64_t>(std::clamp(Value, 0.0, 1e19)));
    return fmt::format("{:.{}g}", Value, Key == "epoch" ? 12 : 4);
  });
}

std::string showSettings(std::span<const Run> Runs) {
  std::vector<std::string> Keys;
  for (const Run &Each : Runs)
    for (const auto &Setting : Each.Settings)
      addOnce(Keys, Setting.first);
  return tableOf(Runs, Keys, [](const Run &Of, const std::string &Key) {
    auto Found = std::ranges::find_if(
        Of.Settings, [&](const auto &Setting) { return Setting.first == Key; });
    return Found == Of.Settings.end() ? "" : Found->second;
  });
}

/// One run's splits differ in colour. Several runs do, and their splits in
/// dashes.
std::string showCurves(std::span<const Run> Runs) {
  std::string Html = "<div class='charts'>\n";
  for (const std::string &Measure : measuresOf(Runs)) {
    std::vector<Series> All;
    for (size_t I = 0; I < Runs.size(); ++I)
      for (size_t Split = 0; Split < Splits.size(); ++Split)
        if (auto Points = Runs[I].curve(keyOf(Splits[Split], Measure));
            !Points.empty())
          All.push_back(
              Runs.size() == 1
                  ? Series{Splits[Split], fmt::format("c{}", Split), Points}
                  : Series{Runs[I].Name + " " + Splits[Split],
                           fmt::format("c{} {}", I % Colours, Splits[Split]),
                           Points});
    Html += drawChart(Measure, All);
  }
  return Html + "</div>\n";
}

std::string showTimes(std::span<const Run> Runs) {
  struct Part {
    const char *Name, *Resource;
  };
  constexpr std::array<Part, 3> Parts = {
      {{"compute", "device"}, {"copy", "bus"}, {"wait", "host"}}};
  auto MeanOf = [](const Run &Of, const std::string &Stage) {
    const std::string Key = Stage + "_seconds";
    return Of.total(Key) /
           static_cast<double>(std::max<size_t>(Of.curve(Key).size(), 1));
  };
  double Longest = 1e-12;
  for (const Run &Each : Runs)
    Longest = std::max(Longest, MeanOf(Each, "train"));

  std::string Html = "<div class='wide'><table><tr><td></td><th>epoch</th>";
  for (const Part &Each : Parts)
    Html += fmt::format("<th><i data-on='{}'></i> {}</th>", Each.Resource,
                        Each.Name);
  Html += "<th>sample</th><th>gather</th><td></td></tr>\n";
  for (size_t I = 0; I < Runs.size(); ++I) {
    Html += "<tr><th>" + nameOf(Runs, I) + "</th>";
    for (const char *Stage :
         {"train", "compute", "copy", "wait", "sample", "gather"})
      Html += "<td>" + formatSeconds(MeanOf(Runs[I], Stage)) + "</td>";
    Html += "<td><span class='bar'>";
    for (const Part &Each : Parts)
      Html += fmt::format("<i data-on='{}' style='width:{:.1f}%'></i>",
                          Each.Resource,
                          100 * MeanOf(Runs[I], Each.Name) / Longest);
    Html += "</span></td></tr>\n";
  }
  return Html + "</table></div>\n<p class='legend'>Means over epochs, without "
                "evaluation. Sampling and gathering run beside the steps, and "
                "show as waiting when they fall behind.</p>\n";
}

std::string showSteps(std::span<const Run> Runs) {
  std::string Html;
  for (size_t I = 0; I < Runs.size(); ++I)
    Html +=
        fmt::format("<details{}><summary>{}</summary>{}</details>\n",
                    I == 0 ? " open" : "", nameOf(Runs, I),
                    Runs[I].Step.empty() ? "<p>The run has no step.json.</p>"
                                         : drawStep(Runs[I].Step));
  return Html;
}

} // namespace

std::string makePage(std::span<const Run> Runs) {
  return fmt::format(
      "<!DOCTYPE html>\n<html lang='en'><head><meta charset='utf-8'>\n"
      "<meta http-equiv='Content-Security-Policy' content=\"default-src "
      "'none'; style-src 'unsafe-inline'\">\n"
      "<meta name='viewport' content='width=device-width, initial-scale=1'>\n"
      "<title>{0}</title>\n<style>{1}</style></head><body>\n<h1>{0}</h1>\n"
      "<h2>Loss and metrics</h2>\n{2}<h2>Latest values</h2>\n{3}"
      "<h2>Time by stage</h2>\n{4}<h2>A training step</h2>\n{5}"
      "<h2>Settings</h2>\n{6}</body></html>\n",
      Runs.size() == 1 ? "Training run " + escaped(Runs[0].Name)
                       : fmt::format("{} training runs", Runs.size()),
      StyleSheet, showCurves(Runs), showLatest(Runs), showTimes(Runs),
      showSteps(Runs), showSettings(Runs));
}

} // namespace gnnc::report
