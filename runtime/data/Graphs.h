// What follows from rows belonging to graphs, and splits.

#ifndef GNNC_RUNTIME_DATA_GRAPHS_H
#define GNNC_RUNTIME_DATA_GRAPHS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

struct Crossing {
  int64_t Edge;
  /// Such as "joins graph 'a' to graph 'b'", with the reason that it may not.
  std::string Message;
};

/// The graph set that the rows of `Rows` lie in, or -1.
int graphSetOf(const Dataset &Data, const Table &Rows);

/// The graph of each row of a table that lies in a graph set.
Lazy<Array<NodeId>> graphsOf(const Dataset &Data, const Table &Rows);

/// The first edge of `Edges` that joins two graphs.
std::optional<Crossing> findCrossing(const Dataset &Data, const Table &Edges);

/// A random-looking key for each row that its place in the file cannot change.
/// An edge shares its key with its copies and its reverse, so that no split
/// gives away another's edges.
Array<uint64_t> splitKeys(const Dataset &Data, const Table &Rows);

/// Makes a split for the tables that need one and can get none otherwise, and
/// gives the nodes and edges that have none their graph's.
void completeSplits(Dataset &Data, const plan::Model &Model,
                    const LoadOptions &Options);

} // namespace gnnc::data

#endif
