#ifndef GNNC_RUNTIME_FEED_REMOTE_COLUMNROUTE_H
#define GNNC_RUNTIME_FEED_REMOTE_COLUMNROUTE_H

#include "runtime/device/index/Indexer.h"
#include "runtime/support/Channel.h"

namespace gnnc {

/// A column of any type. One of no bytes is left out.
struct RawColumn {
  template <typename T>
  static RawColumn of(const T *Data, bool IsThere = true) {
    return {Data, IsThere ? sizeof(T) : 0};
  }
  template <typename T> const T *as() const {
    return static_cast<const T *>(Data);
  }

  const void *Data;
  size_t RowBytes;
};

/// Takes several columns along a route in one message. What comes is in the
/// memory of a host's Indexer, or null for a column that was left out.
class ColumnRoute : public Route {
public:
  using Columns = std::vector<RawColumn>;

  ColumnRoute(Channel &Peers, std::span<const Owner> RankOfRow, Indexer &Ops)
      : Route(Peers, RankOfRow), Ops(Ops) {}

  Columns sendColumns(Columns Own);
  Columns answerColumns(Columns Answers);
  /// The rows that came with `sendColumns`.
  Count came() const { return {Coming.back()}; }

private:
  void separate(std::span<const char> Joined, Count Rows, Columns &Into);

  Indexer &Ops;
};

} // namespace gnnc

#endif
