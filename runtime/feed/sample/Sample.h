// Batches of seeds, each with a sample of its neighbours.

#ifndef GNNC_RUNTIME_FEED_SAMPLE_SAMPLE_H
#define GNNC_RUNTIME_FEED_SAMPLE_SAMPLE_H

#include "runtime/feed/links/LinkSource.h"
#include "runtime/feed/sample/Fanouts.h"
#include "runtime/feed/sample/Neighbourhoods.h"

namespace gnnc {

/// What one sampled program needs drawn for each batch. A node's neighbours
/// depend only on the batch's draws, the hop, the edge set and the node.
class SampleSource final : public BatchSource {
public:
  /// The seeds are links if `Seeds` are LinkBatches, and else rows of the
  /// batched table.
  SampleSource(std::shared_ptr<Neighbourhoods> Whole,
               const plan::Program &Program, const Fanouts &Wanted,
               std::shared_ptr<BatchOrder> Seeds);

  std::unique_ptr<Structure> newStructure(Indexer &Ops) const override {
    return newSample(&Ops);
  }
  /// It does not need this source once it has started.
  std::unique_ptr<Structure> newSample(Indexer *Ops) const;
  bool varies(SetId Set) const override {
    return isMadeOf(Drawn->Whole->plan(), Set, plan::SetKind::Sampled);
  }
  bool boundsAreTight() const override { return Tight; }
  int64_t longestGroup(MapId Map) const override;

private:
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
    std::shared_ptr<const Neighbourhoods> Whole;
    std::shared_ptr<const LinkBatches> Links;
    /// In order of hops.
    std::vector<Block> All;
    /// For the blocks, and for the sets that only give a degree.
    PerSet<const Neighbours *> Indexes;
    /// The furthest hop of any node.
    int LastHop = 0;
  };
  class Sample;

  std::shared_ptr<Blocks> Drawn;
  bool Tight;
};

} // namespace gnnc

#endif
