#ifndef GNNC_RUNTIME_FEED_STRUCTURE_EDGESETS_H
#define GNNC_RUNTIME_FEED_STRUCTURE_EDGESETS_H

#include "runtime/abi/Plan.h"
#include "runtime/feed/structure/Selection.h"

#include <mutex>

namespace gnnc {

/// An edge set in listed order: that of its global ids, within each graph.
struct EdgeList {
  RowSpan Sources, Destinations;
  /// For a derived set: each edge's position in its base's list, or -1 for an
  /// added loop. For members: the node.
  RowSpan Origins;
  /// The edges before those that the derivation adds.
  size_t Kept = 0;
  /// Under a time bound: each edge's own time as `seenAfter` gives it, and the
  /// time of the reverse that takes the place of an added one, or `Never`. Both
  /// are empty if the table has no time, and the second if none is replaced.
  std::span<const int64_t> Times, Until;
};

/// Derives the plan's edge sets on a selection, on demand and in linear time.
/// While the selection stays, any thread may ask.
class EdgeSets {
public:
  /// Under the time bound `Time`, which needs all rows selected, `undirected`
  /// also adds the reverses that the table has only later.
  EdgeSets(const plan::Plan &Plan, const data::Dataset &Data,
           std::string Time = {});

  const plan::Plan &plan() const { return Plan; }
  Selection &selection() { return Rows; }

  const EdgeList &listed(SetId Set);
  /// Replaces listed edges by their originals' rows in their table, or by -1.
  void toTableRows(SetId Set, RowList &Edges);

  /// The list sorted by destination, which is the order that kernels see.
  const Grouping &stored(SetId Set);

  /// Each listed edge's position in the list of all of the dataset's.
  RowSpan datasetIds(SetId Set);
  /// The global id of each listed edge. On parts, all ranks first ask for a
  /// derived set's at once, on the main thread.
  RowSpan globalIds(SetId Set);
  /// On a part: the global id of each row that the dataset gives a whole set.
  RowSpan globalIdsOfPart(SetId Set);

private:
  struct Derived {
    EdgeList List;
    RowList Sources, Destinations, Origins;
    std::vector<int64_t> Times, Until;
  };
  struct Slot {
    Memo<Derived> Edges;
    Memo<Grouping> Stored;
    Memo<RowList> DatasetIds, GlobalIds;
    /// By the dataset's id of a base edge: that of the copy that the derivation
    /// numbers anew. It describes the whole dataset, so it never goes stale.
    RowList Renumbered;
    int32_t KeptInWhole = -1;
  };

  void derive(SetId Set, Derived &Out);
  void addMissingReverses(SetId Base, Derived &Out);
  void inheritTimes(const EdgeList &Base, bool Undirected, Derived &Out) const;
  void learnWholeNumbering(SetId Set);
  RowList numberAcrossParts(SetId Set);

  const plan::Plan &Plan;
  Selection Rows;
  std::string Time;
  std::recursive_mutex Lock;
  PerSet<Slot> Slots;
  Grouping BySource;
  RowList Marks;
  /// By node and by edge: the time of the first edge that leads back.
  std::vector<int64_t> FirstFrom, FirstReverse;
  std::vector<uint8_t> Lacking;
};

} // namespace gnnc

#endif
