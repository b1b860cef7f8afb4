#ifndef GNNC_RUNTIME_FEED_STRUCTURE_SELECTION_H
#define GNNC_RUNTIME_FEED_STRUCTURE_SELECTION_H

#include "runtime/feed/structure/PackedGraphs.h"

namespace gnnc {

/// The rows of each table that a step holds, numbered from 0: all of them, or
/// those of some graphs, graph after graph and otherwise in input order.
class Selection {
public:
  /// Selects everything, in input order.
  explicit Selection(const data::Dataset &Data);

  /// `From` must outlive the selection. Tables outside the graph set stay
  /// whole.
  void selectGraphs(const PackedGraphs &From, RowSpan Chosen);

  /// Keeps just the rows of an edge table that `Keeps` accepts. Not together
  /// with graphs.
  template <typename Predicate> void selectEdges(int Table, Predicate Keeps) {
    RowList &Kept = Tables[Table].Kept;
    fillIdentity(Kept, Data->Tables[Table].Rows);
    std::erase_if(Kept, std::not_fn(Keeps));
    Tables[Table].Thinned = true;
    ++Version;
  }

  const data::Dataset &dataset() const { return *Data; }
  /// Changes with every selection.
  uint64_t version() const { return Version; }
  bool isWhole(int Table) const {
    return !Tables[Table].Thinned && (!Packed || !Packed->holds(Table));
  }

  int64_t rows(int Table);
  /// Each row's number in the dataset.
  RowSpan ids(int Table);
  RowSpan sources(int Table);
  RowSpan destinations(int Table);
  /// Each node's graph.
  RowSpan graphs(int Table);
  /// Where each graph's rows start, and then the end. Not for a whole table.
  RowSpan graphStarts(int Table);

private:
  struct SelectedTable {
    Memo<RowList> Starts, Ids, Sources, Destinations, Graphs;
    bool Thinned = false;
    RowList Kept;
  };

  /// `Ends` is a column of `Table` that holds rows of `EndTable`.
  RowSpan renumber(int Table, RowSpan Ends, int EndTable, Memo<RowList> &Saved);

  const data::Dataset *Data;
  const PackedGraphs *Packed = nullptr;
  RowList Graphs;
  uint64_t Version = 1;
  std::vector<SelectedTable> Tables;
};

} // namespace gnnc

#endif
