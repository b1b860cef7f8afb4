#ifndef GNNC_RUNTIME_INFER_SERVE_WALKER_H
#define GNNC_RUNTIME_INFER_SERVE_WALKER_H

#include "runtime/infer/serve/Request.h"

namespace gnnc::serve {

/// Finds the rows within some hops of others, over stored and added edges. Its
/// time and memory follow what it finds, and not the store's size.
class Walker {
public:
  /// `Graph` must outlive this.
  explicit Walker(const Request &Graph)
      : Graph(Graph), Tables(Graph.Store.dataset().Tables.size()) {}

  /// Starts from these rows too. A node brings its graph, and an edge its ends.
  void reach(int Table, RowSpan Rows);
  /// Starts from all that the request touches.
  void reachTouched();
  void walk(const Hops &Walks);

  /// In rising order.
  RowSpan reached(int Table) const { return Tables[Table].Sorted; }
  /// By table and in rising order: the stored rows that were found, and those
  /// that they or the added rows refer to. This comes last.
  std::vector<RowList> storedRows();

private:
  struct Found {
    /// Nodes or graphs, in order of arrival and in rising order.
    RowList Reached, Sorted;
    /// The other rows that must be there, perhaps several times.
    RowList Held;
  };

  int32_t endOf(int Table, bool AtSource, int32_t Row) const;
  void hold(int Table, bool AtSource, RowSpan Ends);
  void holdWithOriginals(int Table, bool AtSource, RowSpan Ends);
  void step(const Walk &Next, size_t Reached);

  const Request &Graph;
  std::vector<Found> Tables;
  /// How many of the reached nodes each walk has been taken from.
  std::map<Walk, size_t> Done;
};

/// The same as `storedRows`, for the whole store.
std::vector<RowList> allStoredRows(const OpenStore &Store);

} // namespace gnnc::serve

#endif
