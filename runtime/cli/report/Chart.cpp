#include "runtime/cli/report/Chart.h"

#include "runtime/cli/report/Html.h"

#include <fmt/format.h>

#include <algorithm>
#include <cmath>
#include <utility>

namespace gnnc::report {
namespace {

constexpr double ChartWidth = 520, ChartHeight = 280;
constexpr double Left = 58, Right = ChartWidth - 20, Top = 10,
                 Bottom = ChartHeight - 38;

/// Beyond any f32, and so small that differences stay finite.
bool isDrawn(const Point &At) {
  return std::abs(At.Value) < 1e100 && std::abs(At.Epoch) < 1e100;
}

/// Maps a range of values, with round ticks, to pixels.
class Axis {
public:
  void cover(double Value) {
    Low = std::min(Low, Value);
    High = std::max(High, Value);
  }
  bool isEmpty() const { return Low > High; }

  void place(double FromPixel, double ToPixel, double LeastStep) {
    if (double Least = std::max(std::abs(High) * 1e-4, 1e-30);
        High - Low < Least) {
      double Half = std::max(High == 0 ? 1 : std::abs(High) / 10, Least);
      Low -= Half;
      High += Half;
    }
    const double Rough = std::max((High - Low) / 6, LeastStep);
    const double Decade = std::pow(10, std::floor(std::log10(Rough)));
    for (double Factor : {10, 5, 2, 1})
      if (Factor * Decade >= Rough)
        Step = Factor * Decade;
    Low = std::floor(Low / Step) * Step;
    High = std::ceil(High / Step) * Step;
    From = FromPixel;
    To = ToPixel;
  }

  double pixelOf(double Value) const {
    return From + ((Value - Low) / (High - Low) * (To - From));
  }

  std::vector<double> ticks() const {
    std::vector<double> Ticks;
    for (int I = 0; I <= std::lround((High - Low) / Step); ++I)
      Ticks.push_back(((std::round(Low / Step) + I) * Step) + 0.0);
    return Ticks;
  }

private:
  double Low = INFINITY, High = -INFINITY, Step = 1, From = 0, To = 1;
};

/// Of the points in one pixel's column, keeps the lowest and the highest.
std::string pathOf(std::span<const Point> Points, const Axis &X,
                   const Axis &Y) {
  std::string Path;
  bool Joined = false;
  while (!Points.empty()) {
    auto Column = [&](const Point &At) {
      return isDrawn(At) ? std::floor(X.pixelOf(At.Epoch)) : -1;
    };
    auto End = std::ranges::find_if(Points, [&](const Point &At) {
      return Column(At) != Column(Points[0]);
    });
    std::span<const Point> Same(Points.begin(), End);
    Points = {End, Points.end()};
    if (!isDrawn(Same[0])) {
      Joined = false;
      continue;
    }
    auto [Least, Most] = std::ranges::minmax_element(Same, {}, &Point::Value);
    for (auto At : {std::min(Least, Most), std::max(Least, Most)}) {
      Path += fmt::format("{}{:.1f} {:.1f}", Joined ? "L" : "M",
                          X.pixelOf(At->Epoch), Y.pixelOf(At->Value));
      // A line of no length still shows its round ends.
      Path += std::exchange(Joined, true) ? "" : "h0";
      if (Least == Most)
        break;
    }
  }
  return Path;
}

std::string drawAxes(const Axis &X, const Axis &Y) {
  std::string Svg;
  for (double Tick : Y.ticks())
    Svg += fmt::format("<path class='grid' d='M{0} {1:.1f}H{2}'/><text x='{3}' "
                       "y='{1:.1f}' dy='4' text-anchor='end'>{4:.6g}</text>",
                       Left, Y.pixelOf(Tick), Right, Left - 6, Tick);
  for (double Tick : X.ticks())
    Svg += fmt::format(
        "<text x='{:.1f}' y='{}' text-anchor='middle'>{:.7g}</text>",
        X.pixelOf(Tick), Bottom + 17, Tick);
  return Svg +
         fmt::format("<text x='{}' y='{}' text-anchor='middle'>epoch</text>",
                     (Left + Right) / 2, Bottom + 33);
}

} // namespace

std::string drawChart(std::string_view Title, std::span<const Series> All) {
  Axis X, Y;
  for (const Series &Each : All)
    for (const Point &At : Each.Points)
      if (isDrawn(At)) {
        X.cover(At.Epoch);
        Y.cover(At.Value);
      }
  std::string Html = "<figure><figcaption>" + escaped(Title) + "</figcaption>";
  if (X.isEmpty())
    return Html + "<p>It has no defined value.</p></figure>\n";
  X.place(Left, Right, 1);
  Y.place(Bottom, Top, 0);
  Html += fmt::format(
              "<svg viewBox='0 0 {} {}' role='img' aria-label='{} by epoch'>",
              ChartWidth, ChartHeight, escaped(Title)) +
          drawAxes(X, Y);
  std::string Legend;
  for (const Series &Each : All) {
    Html +=
        fmt::format("<path class='curve {}{}' d='{}'><title>{}</title></path>",
                    Each.Classes, Each.Points.size() == 1 ? " lone" : "",
                    pathOf(Each.Points, X, Y), escaped(Each.Label));
    Legend += fmt::format("<span><svg width='26' height='8'><path class='curve "
                          "{}' d='M1 4h24'/></svg> {}</span>",
                          Each.Classes, escaped(Each.Label));
  }
  return Html + "</svg><p class='legend'>" + Legend + "</p></figure>\n";
}

} // namespace gnnc::report
