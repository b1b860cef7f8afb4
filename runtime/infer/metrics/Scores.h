#ifndef GNNC_RUNTIME_INFER_METRICS_SCORES_H
#define GNNC_RUNTIME_INFER_METRICS_SCORES_H

#include <optional>
#include <string>
#include <vector>

namespace gnnc {

/// Named numbers in a fixed order: a line of the log, or a command's result.
struct Scores {
  struct Entry {
    /// An identifier.
    std::string Name;
    double Value;
  };

  void add(std::string Name, double Value) {
    Entries.push_back({std::move(Name), Value});
  }
  std::optional<double> find(std::string_view Name) const;
  /// One object on one line. A value that is not finite becomes null.
  std::string toJson() const;

  std::vector<Entry> Entries;
};

} // namespace gnnc

#endif
