#ifndef GNNC_RUNTIME_INFER_EVALUATE_KNOWNLINKS_H
#define GNNC_RUNTIME_INFER_EVALUATE_KNOWNLINKS_H

#include "runtime/feed/links/LinkData.h"

namespace gnnc {

/// A row of an edge table, and the end that candidates take.
struct LinkQuery {
  int32_t Row;
  bool AtSource;
};

/// The nodes that an edge table links to a query's other end, each once. An
/// undirected table links both ways, and one that has no loops rules out the
/// end itself too.
class KnownLinks {
public:
  /// Only edges that agree with the query on these category fields count. Under
  /// a time bound they must be no later than the query, or else with
  /// `WholeSplit` be in its split.
  KnownLinks(const LinkData &Links, std::vector<std::string> Fields,
             bool WholeSplit = false);

  /// In increasing order, and valid until the next call.
  RowSpan of(const data::Table &From, LinkQuery Query);

private:
  void addNeighbours(const data::Table &From, LinkQuery Query, int32_t Fixed,
                     bool AtSource);

  const LinkData &Links;
  const data::Table &Edges;
  std::vector<std::string> Fields;
  bool WholeSplit, BarsLoops;
  RowList Found, Nodes;
};

} // namespace gnnc

#endif
