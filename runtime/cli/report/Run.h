// What a report shows of a run folder.

#ifndef GNNC_RUNTIME_CLI_REPORT_RUN_H
#define GNNC_RUNTIME_CLI_REPORT_RUN_H

#include <optional>
#include <span>
#include <string>
#include <vector>

namespace gnnc::report {

/// The value is NaN where it is undefined.
struct Point {
  double Epoch, Value;
};

struct Curve {
  std::string Key;
  std::vector<Point> Points;
};

/// A node of the step's graph.
struct Stage {
  std::string Name, Resource, Source;
  uint64_t Bytes = 0;
  bool Once = false, Critical = false;
  std::optional<double> Seconds;
  /// Positions of earlier stages.
  std::vector<size_t> After;
};

struct Run {
  /// Empty if the log has no such key.
  std::span<const Point> curve(std::string_view Key) const;
  double total(std::string_view Key) const;

  std::string Name;
  std::vector<std::pair<std::string, std::string>> Settings;
  /// In the log's order.
  std::vector<Curve> Curves;
  /// Empty if the folder has no step.
  std::vector<Stage> Step;
};

/// The run may still be going. Throws an Error that names the file and the line
/// of any damage.
Run readRun(const std::string &Folder);

} // namespace gnnc::report

#endif
