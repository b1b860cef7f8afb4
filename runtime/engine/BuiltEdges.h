// Makes the edges of built sets, and ranks, with the operations of an Indexer.

#ifndef GNNC_RUNTIME_ENGINE_BUILTEDGES_H
#define GNNC_RUNTIME_ENGINE_BUILTEDGES_H

#include "runtime/device/index/Indexer.h"

namespace gnnc {

/// In order of destination. What a kind of set lacks is null.
struct BuiltEdges {
  Count Size;
  const int64_t *Offsets = nullptr;
  const int32_t *Sources = nullptr, *Destinations = nullptr, *Origins = nullptr;
  const float *Images = nullptr;
  /// If the edges had to be counted.
  const SearchOutcome *Outcome = nullptr;
};

/// Rows in groups, such as the nodes of graphs.
struct Groups {
  GroupedRows Rows{};
  Count Size, Number;
  /// No group of any batch has more rows.
  int64_t Largest = 0;

  RowColumn order() const { return {Rows.Order, Size}; }
  /// The most pairs of rows of one group.
  int64_t mostPairs() const { return Size.Most * lesser(Largest, Size.Most); }
};

/// The edges that a set is made from.
struct BaseEdges {
  RowColumn Sources;
  const int32_t *Destinations;
  /// For each destination.
  OffsetColumn Offsets;
};

/// For a set whose edges must be counted before they are listed.
struct EdgeRoom {
  /// A search gives up on far more.
  int64_t Most = INT32_MAX;
  /// The edges that a GPU's columns hold. If there are more, the set is empty.
  int64_t OnDevice = 0;
  /// On the host this comes before the columns are made, and may throw.
  std::function<void(const SearchOutcome &)> Admit;
};

/// It has no ends: see `endsOfPairs`.
BuiltEdges allPairs(Indexer &Ops, const Groups &Of);
const int32_t *endsOfPairs(Indexer &Ops, const Groups &Of,
                           const BuiltEdges &Pairs, bool AtSource);
/// The work list of a walk by either end.
const GnncWorkItem *listPairs(Indexer &Ops, const Groups &Of);

BuiltEdges keepEdges(Indexer &Ops, const BaseEdges &From, const float *Flags);
/// `Kind` is Undirected, WithoutLoops or SelfLoops.
BuiltEdges deriveEdges(Indexer &Ops, plan::BuildKind Kind,
                       const BaseEdges &From);
/// The edges that `deriveEdges` chooses from, and each one's destination if it
/// is chosen, or else -1. The base may be in any order.
std::pair<DerivedEdges, RowColumn>
chooseDerived(Indexer &Ops, plan::BuildKind Kind, const BaseEdges &From);
BuiltEdges turnsOf(Indexer &Ops, const BaseEdges &From, const EdgeRoom &Room);
/// One edge into each row, from the row that `Values` rank in its place.
BuiltEdges shuffleRows(Indexer &Ops, const Groups &Of, const float *Values);
/// Ties go by `Ids`, or else by row.
void rankRows(Indexer &Ops, const Groups &Of, const float *Values,
              const int32_t *Ids, float *To);

/// What a neighbour search looks at.
struct Points {
  Groups In;
  const float *Values = nullptr;
  int64_t Width = 0;
  /// Null, or 9 numbers for each group. They may all share one.
  const float *Cells = nullptr;
  bool SharesCell = false;
};

BuiltEdges nearestOf(Indexer &Ops, const Points &Of, int64_t Wanted);
BuiltEdges withinRadius(Indexer &Ops, const Points &Of, double Radius,
                        const EdgeRoom &Room);
/// On the host: about how many edges that has, from a sample of the points.
SearchOutcome estimateWithinRadius(Indexer &Ops, const Points &Of,
                                   double Radius);

} // namespace gnnc

#endif
