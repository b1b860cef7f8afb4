#ifndef GNNC_RUNTIME_CLI_REPORT_CHART_H
#define GNNC_RUNTIME_CLI_REPORT_CHART_H

#include "runtime/cli/report/Run.h"

namespace gnnc::report {

struct Series {
  std::string Label;
  /// The page's classes for its colour and its dashes.
  std::string Classes;
  std::span<const Point> Points;
};

/// A figure of values against epochs, with its legend. Its size does not grow
/// with the number of epochs.
std::string drawChart(std::string_view Title, std::span<const Series> All);

} // namespace gnnc::report

#endif
