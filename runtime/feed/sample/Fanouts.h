#ifndef GNNC_RUNTIME_FEED_SAMPLE_FANOUTS_H
#define GNNC_RUNTIME_FEED_SAMPLE_FANOUTS_H

#include <algorithm>
#include <cstdint>
#include <map>
#include <string>
#include <vector>

namespace gnnc {

/// The neighbours to take at each hop, nearest the seeds first.
struct Fanouts {
  static constexpr int64_t All = -1;

  /// The last number of a list serves the hops beyond it.
  int64_t at(const std::string &Table, size_t Hop) const {
    auto Found = ByTable.find(ByTable.contains(Table) ? Table : "");
    return Found == ByTable.end()
               ? All
               : Found->second[std::min(Hop, Found->second.size() - 1)];
  }

  bool anyLimit() const {
    return std::ranges::any_of(ByTable, [](const auto &Entry) {
      return std::ranges::max(Entry.second) != All;
    });
  }

  /// By edge table. The list under "" serves the others.
  std::map<std::string, std::vector<int64_t>> ByTable;
  /// Of edges that have times, the latest are taken and none is drawn.
  bool Latest = false;
};

} // namespace gnnc

#endif
