#ifndef GNNC_RUNTIME_LINKS_LINKDATA_H
#define GNNC_RUNTIME_LINKS_LINKDATA_H

#include "runtime/graph/EdgeSets.h"
#include "runtime/support/Random.h"

namespace gnnc {

/// The edge table that a model scores.
class LinkData {
public:
  /// Leaves only the training edges in `Data`, so that no other can reach a
  /// message, a degree or a random key. With no split, all are training edges.
  LinkData(const plan::Model &Model, data::Dataset &Data);

  const plan::Links &options() const { return Options; }
  int table() const { return Table; }
  const data::Table &all() const { return All; }
  const data::Table &training() const { return Data.Tables[Table]; }
  int endTable(bool Source) const {
    return Source ? All.SourceTable : All.DestinationTable;
  }

  /// For each training edge, a number below their count that it shares with
  /// those that join the same two nodes, in either direction.
  RowSpan twins() const { return *Twins; }

  /// The nodes that may stand in for one at an end: those of its graph. Empty
  /// if that end's nodes are in no graphs, and any will do.
  RowSpan peersOf(bool Source, int32_t Node) const;
  int32_t drawPeer(bool Source, int32_t Node, Random &Draws) const;

  /// Lists `Rows` of `From`, each followed by its corrupted copies, which
  /// depend only on `Draws` and the row's number.
  void list(const data::Table &From, RowSpan Rows, int64_t Negatives,
            Random Draws, LinkRows &Out) const;

  void warnOfReversedLeaks() const;

private:
  bool isTrainingEdge(int32_t Source, int32_t Destination) const;

  plan::Links Options;
  const data::Dataset &Data;
  int Table;
  data::Table All;
  /// The nodes of each graph, at the destination and at the source.
  Grouping ByGraph[2];
  Lazy<RowList> Twins;
  Lazy<std::vector<uint64_t>> SortedPairs;
};

} // namespace gnnc

#endif
