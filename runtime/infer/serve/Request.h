#ifndef GNNC_RUNTIME_INFER_SERVE_REQUEST_H
#define GNNC_RUNTIME_INFER_SERVE_REQUEST_H

#include "runtime/infer/serve/OpenStore.h"

namespace gnnc::serve {

/// A store with some rows added, which changes nothing in it. In each table the
/// added rows are numbered on from the stored ones.
class Request {
public:
  /// `Given` has the added rows, with fields as they were read, categories in
  /// the store's numbers, and ends that exist. `Store` must outlive this.
  /// Throws a UsageError for rows that would change the stored ones.
  Request(const OpenStore &Store, data::Dataset Given);

  const OpenStore &Store;

  bool addsAny() const { return AddsAny; }
  /// Its fields are encoded. It has none if it has no rows.
  const data::Table &added(int Table) const { return Added.Tables[Table]; }
  /// Stored and added.
  int64_t rows(int Table) const {
    return Store.table(Table).Rows + added(Table).Rows;
  }
  /// The column of each edge's end, or of each node's graph.
  static RowSpan endsOf(const data::Table &Rows, bool AtSource);
  /// The added edges at a node, or the added nodes of a graph, counted from 0.
  RowSpan addedAt(int Table, bool AtSource, int32_t End) const;
  /// In rising order: the added nodes, and those at which edges are added.
  RowSpan touched(int Table) const { return Touched[Table]; }

private:
  void check(int Table) const;
  void encode(int Table);
  void index(int Table);

  data::Dataset Added;
  bool AddsAny = false;
  /// By table: the added rows in the order of their destinations, and of their
  /// sources.
  std::vector<std::array<RowList, 2>> ByEnd;
  std::vector<RowList> Touched;
};

/// The table that a column of `Request::endsOf` has rows of.
int endTableOf(const data::Table &Rows, bool AtSource);

/// Sorts rows, and drops those that repeat.
void keepDistinct(RowList &Rows);

} // namespace gnnc::serve

#endif
