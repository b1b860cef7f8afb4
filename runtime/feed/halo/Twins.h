// Finds, for the rows of a part that another rank has too, which rank and row
// that is.

#ifndef GNNC_RUNTIME_FEED_HALO_TWINS_H
#define GNNC_RUNTIME_FEED_HALO_TWINS_H

#include "runtime/feed/structure/Structure.h"

namespace gnnc {

/// For each row of a set. A node or a combination has a twin if it is in the
/// halo, and an edge if it is cut.
struct Twins {
  /// This rank for a row that has none.
  std::vector<Owner> Ranks;
  RowList Rows;
};

class TwinFinder {
public:
  /// Both are for a whole part on the host, and must outlive this.
  TwinFinder(Structure &Graph, IndexBuilder &Indexes)
      : Plan(Graph.plan()), Data(Graph.dataset()), Graph(Graph),
        Indexes(Indexes) {}

  /// All ranks call it at once.
  const Twins &of(const plan::Program &Program, SetId Set);

  /// The owner of each row of a set, or with `Map` that of the row's image. A
  /// row with no image gives this rank.
  std::vector<Owner> owners(const plan::Program &Program, SetId Set,
                            MapId Map = {});

  /// The image of each row under a map whose sets have owners.
  RowList images(const plan::Program &Program, MapId Map);

private:
  Twins ofNodes(SetId Set);
  Twins ofEdges(SetId Set);
  Twins ofCombinations(const plan::Program &Program, SetId Set);
  /// One of the three maps that the step for a set of combinations makes.
  RowSpan combinationMap(const plan::Program &Program, SetId Set, int Which);
  Owner self() const { return static_cast<Owner>(Data.Peers->Rank); }

  const plan::Plan &Plan;
  const data::Dataset &Data;
  Structure &Graph;
  IndexBuilder &Indexes;
  std::map<SetId, Twins> Known;
};

} // namespace gnnc

#endif
