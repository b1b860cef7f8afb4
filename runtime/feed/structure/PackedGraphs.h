#ifndef GNNC_RUNTIME_FEED_STRUCTURE_PACKEDGRAPHS_H
#define GNNC_RUNTIME_FEED_STRUCTURE_PACKEDGRAPHS_H

#include "runtime/feed/structure/Rows.h"

namespace gnnc {

/// Finds each graph's rows in the tables of one graph set. It copies no data:
/// a table that is already in graph order costs one number for each graph.
class PackedGraphs {
public:
  PackedGraphs(const data::Dataset &Data, int GraphTable);

  /// Why the data cannot be cut into its graphs, or nothing if it can.
  static std::string obstacle(const data::Dataset &Data, int GraphTable);

  /// Whether a table is the graph table, or holds its nodes or their edges.
  static bool belongs(const data::Dataset &Data, int Table, int GraphTable);

  int graphTable() const { return GraphTable; }
  int32_t graphCount() const { return GraphCount; }
  bool holds(int Table) const { return Tables[Table].Held; }

  /// The position of a graph's first row in graph order. `Graph` may be the
  /// count.
  int32_t start(int Table, int32_t Graph) const {
    return Table == GraphTable ? Graph : Tables[Table].Starts[Graph];
  }
  int32_t size(int Table, int32_t Graph) const {
    return start(Table, Graph + 1) - start(Table, Graph);
  }
  int32_t rowAt(int Table, int32_t Position) const {
    return Tables[Table].Order.empty() ? Position
                                       : Tables[Table].Order[Position];
  }
  /// Not for edge tables.
  int32_t positionOf(int Table, int32_t Row) const {
    return Tables[Table].Positions.empty() ? Row : Tables[Table].Positions[Row];
  }

private:
  struct PackedTable {
    bool Held = false;
    RowList Starts;
    /// Both are empty if the table is in graph order.
    RowList Order, Positions;
  };

  void pack(const data::Dataset &Data, int Table);

  int GraphTable;
  int32_t GraphCount;
  std::vector<PackedTable> Tables;
};

} // namespace gnnc

#endif
