#ifndef GNNC_RUNTIME_INFER_SERVE_EXCERPT_H
#define GNNC_RUNTIME_INFER_SERVE_EXCERPT_H

#include "runtime/infer/serve/Request.h"

namespace gnnc::serve {

/// Some stored rows and then all that a request adds, as a small dataset of
/// its own. Rows keep their order, and a field is copied only if it is read.
/// A row's *local* number is here, and its *global* one in the request.
class Excerpt {
public:
  /// `Stored` is from a Walker. `Graph` must outlive this. Throws a UsageError
  /// if an added edge joins two graphs.
  Excerpt(const Request &Graph, std::vector<RowList> Stored);
  Excerpt(const Excerpt &) = delete;
  Excerpt &operator=(const Excerpt &) = delete;

  const Request &Graph;

  const data::Dataset &dataset() const { return Data; }
  /// Null unless the model scores links.
  const LinkData *links() const { return Links ? &*Links : nullptr; }
  /// At first only training edges carry messages.
  void useEveryEdge();
  Carriers carriers() const { return Edges; }
  /// See `presentTime`.
  int64_t present() const;

  /// Only for rows that it has.
  int32_t local(int Table, int32_t Global) const;
  int32_t global(int Table, int32_t Local) const;
  RowList local(int Table, RowSpan Global) const;
  RowList global(int Table, RowSpan Local) const;
  /// A table of links, with its ends numbered the other way.
  data::Table local(data::Table Pairs) const;
  data::Table global(data::Table Pairs) const;

private:
  template <typename T>
  Lazy<Array<T>> join(int Table, const Lazy<Array<T>> &Own,
                      const Lazy<Array<T>> *Added, size_t Width = 1,
                      T Missing = T()) const;
  Lazy<Array<data::NodeId>> joinEnds(int Table, bool AtSource) const;
  void joinTable(int Table);
  void checkGraphs() const;
  void inheritTimes();
  void deriveSplit(int Table);
  void checkReverses(int Table) const;
  void applyBound();
  void sumReferences();

  const OpenStore &Store;
  const std::vector<RowList> Stored;
  data::Dataset Data;
  std::optional<LinkData> Links;
  Carriers Edges = Carriers::Training;
};

/// As a table holds its ends.
Lazy<Array<data::NodeId>> asNodes(RowSpan Rows);

} // namespace gnnc::serve

#endif
