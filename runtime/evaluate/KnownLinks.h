#ifndef GNNC_RUNTIME_EVALUATE_KNOWNLINKS_H
#define GNNC_RUNTIME_EVALUATE_KNOWNLINKS_H

#include "runtime/data/Dataset.h"
#include "runtime/graph/Rows.h"

namespace gnnc {

/// A row of an edge table, and the end that candidates take.
struct LinkQuery {
  int32_t Row;
  bool AtSource;
};

/// The nodes that an edge table links to a query's other end, each once.
class KnownLinks {
public:
  /// Only edges that agree with the query on these category fields count.
  KnownLinks(const data::Table &Edges, std::vector<std::string> Fields)
      : Edges(Edges), Fields(std::move(Fields)) {}

  /// In increasing order, and valid until the next call.
  RowSpan of(const data::Table &From, LinkQuery Query);

private:
  const data::Table &Edges;
  std::vector<std::string> Fields;
  RowList Found;
};

} // namespace gnnc

#endif
