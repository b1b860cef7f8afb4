// Lists of row numbers, for the structure that is worked out once, on the host.

#ifndef GNNC_RUNTIME_FEED_STRUCTURE_ROWS_H
#define GNNC_RUNTIME_FEED_STRUCTURE_ROWS_H

#include "runtime/data/Dataset.h"

#include <numeric>
#include <span>
#include <vector>

namespace gnnc {

/// Row numbers, in which -1 means none.
using RowSpan = std::span<const int32_t>;
using RowList = std::vector<int32_t>;

inline RowSpan asRows(const Lazy<Array<data::NodeId>> &Nodes) {
  return {reinterpret_cast<const int32_t *>(Nodes->data()), Nodes->size()};
}

inline void fillIdentity(RowList &Out, size_t Count) {
  Out.resize(Count);
  std::iota(Out.begin(), Out.end(), 0);
}

/// `Out[I] = Values[Rows[I]]`, or `Missing` where the row is -1.
template <typename T>
void gatherRows(std::span<const T> Values, RowSpan Rows, std::vector<T> &Out,
                T Missing) {
  Out.resize(Rows.size());
  for (size_t I = 0; I < Rows.size(); ++I)
    Out[I] = Rows[I] < 0 ? Missing : Values[Rows[I]];
}

inline void gatherRows(RowSpan Values, RowSpan Rows, RowList &Out) {
  gatherRows(Values, Rows, Out, -1);
}

/// The position in `Rows` of each row below `Count`, or -1.
void invertRows(RowSpan Rows, size_t Count, RowList &Out);

/// Of the groups that start at `Offsets`.
int64_t longestOf(std::span<const int64_t> Offsets);

/// How rows fall into groups.
struct Grouping {
  /// Keeps the order of the rows of a group, and leaves out keys of -1.
  void sort(RowSpan Keys, size_t Groups);
  RowSpan operator[](size_t Group) const {
    return {Order.data() + Offsets[Group], Order.data() + Offsets[Group + 1]};
  }

  /// Where each group starts in `Order`, and then the end.
  std::vector<int64_t> Offsets;
  RowList Order;
};

/// Reserves more than a list holds, so that later batches allocate nothing.
template <typename T> void leaveRoom(std::vector<T> &List) {
  if (List.capacity() == List.size())
    List.reserve(List.size() + (List.size() / 2));
}

/// A value that is computed at most once for each selection of graphs, and
/// keeps its memory for the next.
template <typename T> class Memo {
public:
  template <typename Function> T &get(uint64_t Version, const Function &Fill) {
    if (Filled != Version) {
      Fill(Value);
      if constexpr (requires { leaveRoom(Value); })
        if (Filled == 0 && Version > 1)
          leaveRoom(Value);
      Filled = Version;
    }
    return Value;
  }

private:
  T Value;
  uint64_t Filled = 0;
};

} // namespace gnnc

#endif
