// Batches of seeds, each with a sample of its neighbours.

#ifndef GNNC_RUNTIME_FEED_SAMPLE_SAMPLE_H
#define GNNC_RUNTIME_FEED_SAMPLE_SAMPLE_H

#include "runtime/feed/sample/Blocks.h"

namespace gnnc {

/// A node's neighbours depend only on the batch's draws, the hop, the edge set
/// and the node.
class Sample : public Structure {
public:
  /// Its nodes and seeds are rows of the dataset of `Edges`.
  Sample(std::shared_ptr<const Blocks> Given, std::shared_ptr<EdgeSets> Edges,
         Indexer *Ops);

  void start(const BatchColumns &Batch) override;
  std::optional<const void *> find(const plan::Buffer &Input,
                                   void *To) override;

protected:
  virtual void hide(RowColumn Scored) { Local.hide(Scored); }
  /// Calls `addBlock` for each block of one hop, in order.
  virtual void drawHop(std::span<const Block> Hop, const Random *Draws);
  void addBlock(SetId Set, const Picks &Taken);
  /// Those of a node set, or those that an edge set leads to.
  const NodeRows &rowsOf(SetId Set) const;

  RowColumn ends(SetId Set, bool AtSource) override;
  TimeColumn seedTimes(SetId Set) override;

  const std::shared_ptr<const Blocks> Wanted;
  const Neighbourhoods &Whole;
  Picker Local;

private:
  /// A block, or the seed edges.
  struct DrawnEdges {
    RowColumn Positions, Sources, Destinations;
    const int64_t *Offsets = nullptr;
  };

  bool isSampled(SetId Set) const {
    return Plan.Sets[Set].Kind == plan::SetKind::Sampled;
  }
  RowColumn add(int Table, RowColumn New, const int64_t *Bounds);
  void addSeeds(RowColumn Seeds);

  RowColumn findPositions(SetId Set) override;
  const int64_t *knownOffsets(const plan::Map &Map) override;
  RowColumn randomKeys(SetId Set) override;

  /// By table: the rows so far, and those at each hop.
  std::vector<NodeRows> Nodes;
  std::vector<std::vector<NodeRows>> AtHop;
  PerSet<DrawnEdges> Drawn;
};

/// What one sampled program needs drawn for each batch.
class SampleSource : public BatchSource {
public:
  SampleSource(const std::shared_ptr<Neighbourhoods> &Whole,
               const plan::Program &Program, const Fanouts &Wanted,
               const std::shared_ptr<BatchOrder> &Seeds)
      : BatchSource(Seeds),
        Drawn(std::make_shared<Blocks>(Whole, Program, Wanted, Seeds)) {}

  std::unique_ptr<Structure> newStructure(Indexer &Ops) const override {
    return newSample(&Ops);
  }
  /// It does not need this source once it has started.
  std::unique_ptr<Structure> newSample(Indexer *Ops) const {
    return std::make_unique<Sample>(Drawn, Drawn->Whole->edges(), Ops);
  }
  bool varies(SetId Set) const override {
    return isMadeOf(Drawn->Whole->plan(), Set, plan::SetKind::Sampled);
  }
  bool boundsAreTight() const override { return Drawn->Tight; }
  int64_t longestGroup(MapId Map) const override;

protected:
  const std::shared_ptr<const Blocks> Drawn;
};

} // namespace gnnc

#endif
