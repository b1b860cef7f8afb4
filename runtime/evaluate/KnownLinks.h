#ifndef GNNC_RUNTIME_EVALUATE_KNOWNLINKS_H
#define GNNC_RUNTIME_EVALUATE_KNOWNLINKS_H

#include "runtime/links/LinkData.h"

namespace gnnc {

/// A row of an edge table, and the end that candidates take.
struct LinkQuery {
  int32_t Row;
  bool AtSource;
};

/// The nodes that an edge table links to a query's other end, each once.
class KnownLinks {
public:
  /// Only edges that agree with the query on these category fields count. Under
  /// a time bound they must be no later than the query, or else with
  /// `WholeSplit` be in its split.
  KnownLinks(const LinkData &Links, std::vector<std::string> Fields,
             bool WholeSplit = false)
      : Links(Links), Edges(Links.all()), Fields(std::move(Fields)),
        WholeSplit(WholeSplit) {}

  /// In increasing order, and valid until the next call.
  RowSpan of(const data::Table &From, LinkQuery Query);

private:
  const LinkData &Links;
  const data::Table &Edges;
  std::vector<std::string> Fields;
  bool WholeSplit;
  RowList Found;
};

} // namespace gnnc

#endif
