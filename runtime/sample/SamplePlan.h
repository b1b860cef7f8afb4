#ifndef GNNC_RUNTIME_SAMPLE_SAMPLEPLAN_H
#define GNNC_RUNTIME_SAMPLE_SAMPLEPLAN_H

#include "runtime/sample/Fanouts.h"
#include "runtime/sample/Neighbourhoods.h"
#include "runtime/stream/BatchSource.h"

namespace gnnc {

/// What one sampled program needs drawn for each batch.
struct SamplePlan {
  struct Block {
    int Set, Hop;
    /// The tables of the rows that it leads to, and of those that it adds.
    int Near, Far;
    int64_t Fanout;
    /// It takes the last entries that a row can see.
    bool Latest;

    /// The most edges of one row.
    int64_t mostOf(const Neighbours &Index) const {
      return Fanout == Fanouts::All
                 ? Index.MostOfOneNode
                 : std::min(Index.MostOfOneNode,
                            std::min<int64_t>(Fanout, INT32_MAX) + Index.Loops);
    }
  };

  SamplePlan(std::shared_ptr<Neighbourhoods> Whole,
             const plan::Program &Program, const Fanouts &Wanted, bool MayHide);

  RowBounds bounds(int64_t Seeds) const;

  std::shared_ptr<const Neighbourhoods> Graph;
  /// In order of hops.
  std::vector<Block> Blocks;
  /// By set: for the blocks, and for those that only give a degree.
  std::vector<const Neighbours *> Indexes;
  /// The furthest hop of any node.
  int LastHop = 0;
};

} // namespace gnnc

#endif
