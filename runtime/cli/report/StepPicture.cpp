#include "runtime/cli/report/StepPicture.h"

#include "runtime/cli/report/Html.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <algorithm>

namespace gnnc::report {
namespace {

/// The page's style gives rows this height.
constexpr size_t RowPixels = 24, LanePixels = 14;

/// A stage keeps its lane until the last stage that needs it.
std::vector<size_t> assignLanes(std::span<const Stage> Step) {
  std::vector<size_t> LastUse(Step.size()), Lanes, FreeAt;
  for (size_t Row = 0; Row < Step.size(); ++Row)
    for (size_t Before : Step[Row].After)
      LastUse[Before] = Row;
  for (size_t Row = 0; Row < Step.size(); ++Row) {
    auto Free =
        std::ranges::find_if(FreeAt, [&](size_t At) { return At <= Row; });
    Lanes.push_back(Free - FreeAt.begin());
    FreeAt.resize(std::max(FreeAt.size(), Lanes.back() + 1));
    FreeAt[Lanes.back()] = std::max(LastUse[Row], Row + 1);
  }
  return Lanes;
}

std::string drawLanes(std::span<const Stage> Step) {
  const std::vector<size_t> Lanes = assignLanes(Step);
  auto X = [&](size_t Row) { return (Lanes[Row] + 1) * LanePixels; };
  auto Y = [](size_t Row) { return (Row * RowPixels) + (RowPixels / 2); };
  std::string Plain, Critical, Dots;
  std::optional<size_t> LastCritical;
  for (size_t Row = 0; Row < Step.size(); ++Row) {
    const Stage &Now = Step[Row];
    for (size_t Before : Now.After)
      (Now.Critical && LastCritical == Before ? Critical : Plain) +=
          fmt::format("M{0} {1}V{2}Q{0} {3} {4} {3}", X(Before), Y(Before),
                      Y(Row) - (RowPixels / 2), Y(Row), X(Row));
    if (Now.Critical)
      LastCritical = Row;
    Dots += fmt::format("<circle cx='{}' cy='{}' r='4.5' data-on='{}'{}/>",
                        X(Row), Y(Row), escaped(Now.Resource),
                        Now.Once ? " class='once'" : "");
  }
  return fmt::format(
      "<svg width='{}' height='{}' role='img' aria-label='what each "
      "stage needs'><path class='needs' d='{}'/><path "
      "class='needs critical' d='{}'/>{}</svg>",
      (std::ranges::max(Lanes) + 2) * LanePixels, Step.size() * RowPixels,
      Plain, Critical, Dots);
}

} // namespace

std::string drawStep(std::span<const Stage> Step) {
  double Longest = 0;
  for (const Stage &Each : Step)
    Longest = std::max(Longest, Each.Once ? 0 : Each.Seconds.value_or(0));
  std::string Html = "<div class='step'>" + drawLanes(Step) + "<ol>\n";
  for (const Stage &Each : Step) {
    Html += fmt::format(
        "<li><b title='{0}'>{0}</b><small title='{1}'>{1}</small>"
        "<span>{2}</span>",
        escaped(Each.Name), escaped(Each.Source), formatBytes(Each.Bytes));
    if (Longest > 0)
      Html +=
          fmt::format("<span>{}</span><span class='bar'><i data-on='{}' "
                      "style='width:{:.1f}%'></i></span>",
                      Each.Seconds ? formatSeconds(*Each.Seconds) : "",
                      escaped(Each.Resource),
                      Each.Once ? 0 : 100 * Each.Seconds.value_or(0) / Longest);
    Html += "</li>\n";
  }
  Html += "</ol></div>\n<p class='legend'>";
  for (const char *Resource : {"host", "bus", "device", "network"})
    if (std::ranges::count(Step, Resource, &Stage::Resource) > 0)
      Html += fmt::format("<span><i data-on='{0}'></i> {0}</span>", Resource);
  return Html +
         "<span>Lines lead down to what needs a stage. A ring runs once. " +
         (Longest > 0 ? "Red is the critical path; times are medians."
                      : "Train with --trace FILE to time each stage.") +
         "</span></p>\n";
}

} // namespace gnnc::report
