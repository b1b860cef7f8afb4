// The edges that a sampled program needs drawn, and the drawing itself.

#ifndef GNNC_RUNTIME_FEED_SAMPLE_BLOCKS_H
#define GNNC_RUNTIME_FEED_SAMPLE_BLOCKS_H

#include "runtime/feed/links/LinkSource.h"
#include "runtime/feed/sample/Fanouts.h"
#include "runtime/feed/sample/Neighbourhoods.h"

namespace gnnc {

/// The edges that lead from the rows at one hop to those at the one before.
struct Block {
  SetId Set;
  int64_t Fanout;
  /// The most edges of one row.
  int64_t Longest;
  /// It takes the last entries that a row can see.
  bool Latest;
};

struct Blocks {
  /// The seeds are links if `Seeds` are LinkBatches, and else rows of the
  /// batched table.
  Blocks(const std::shared_ptr<Neighbourhoods> &Graph,
         const plan::Program &Program, const Fanouts &Wanted,
         const std::shared_ptr<BatchOrder> &Seeds);

  /// Under a time bound, a node or an edge can come once for each seed.
  int64_t mostRows(int64_t InWhole) const {
    return Whole->isTimed() ? INT32_MAX : InWhole;
  }

  std::shared_ptr<const Neighbourhoods> Whole;
  std::shared_ptr<const LinkBatches> Links;
  /// In order of hops.
  std::vector<Block> All;
  /// For the blocks, and for the sets that only give a degree.
  PerSet<const Neighbours *> Indexes;
  /// The furthest hop of any node.
  int LastHop = 0;
  /// Whether samples come near enough to the largest to be sized by it.
  bool Tight;
};

/// The edges that some rows take in a block, in the order of those rows.
struct Picks {
  /// For each edge: its position in its list, the node at its other end, and
  /// the row that took it.
  RowColumn Positions, OtherEnds, Destinations;
  /// Where each row's start.
  const int64_t *Offsets = nullptr;
};

/// Draws from the edges of this process's own dataset, for one batch after
/// another. On parts, all rows that it is given or gives are the part's.
class Picker {
public:
  /// Both must outlive this.
  Picker(const Blocks &Wanted, Indexer &Ops)
      : Wanted(Wanted), Ops(Ops), Hidden(Wanted.Indexes.size()) {}

  /// Starts a batch, which may not use the end groups of these training edges.
  void hide(RowColumn Scored);
  /// `Numbers` has each node's row in its whole table.
  Picks pick(const Block &Next, const NodeRows &Rows, const int32_t *Numbers,
             const Random *Draws);
  /// The edges of a block's set that each row could take.
  const float *degrees(SetId Set, const NodeRows &Rows);

private:
  Frontier frontierOf(SetId Set, const NodeRows &Rows);

  const Blocks &Wanted;
  Indexer &Ops;
  /// The entries of each set's Neighbours that this step may not use, in order.
  PerSet<RowColumn> Hidden;
};

/// Throws an Error if a sample cannot number that many rows.
void checkSampleSize(int64_t Rows);

} // namespace gnnc

#endif
