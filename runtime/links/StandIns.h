#ifndef GNNC_RUNTIME_LINKS_STANDINS_H
#define GNNC_RUNTIME_LINKS_STANDINS_H

#include "runtime/graph/EdgeSets.h"
#include "runtime/support/Random.h"

#include <optional>

namespace gnnc {

/// The nodes that may stand in for one at an end of a link: those of its graph,
/// and under a time bound those that are no later than the link.
class StandIns {
public:
  /// `Nodes` must outlive this.
  StandIns(const data::Dataset &Data, const data::Table &Nodes,
           std::string_view Time);

  /// Nothing if every node of the table will do.
  std::optional<RowSpan> of(int32_t Node, int64_t Time) const;
  int64_t count(int32_t Node, int64_t Time) const;
  /// A node that has no other stands in for itself.
  int32_t draw(int32_t Node, int64_t Time, Random &Draws) const;

private:
  const data::Table &Nodes;
  std::span<const int64_t> Times;
  /// The nodes of each graph, or of the table, in order of time.
  Grouping Groups;
};

} // namespace gnnc

#endif
