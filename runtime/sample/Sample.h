#ifndef GNNC_RUNTIME_SAMPLE_SAMPLE_H
#define GNNC_RUNTIME_SAMPLE_SAMPLE_H

#include "runtime/sample/NodeRows.h"
#include "runtime/sample/SamplePlan.h"

namespace gnnc {

/// The sampled sets of one batch of seeds, beside the whole sets. A node's
/// neighbours depend only on the draws, the hop, the edge set and the node.
class Sample final : public Structure {
public:
  explicit Sample(std::shared_ptr<const SamplePlan> Wanted);

  /// `Seeds` are rows of the batched table.
  void draw(RowSpan Seeds, Random Draws);
  /// The twins of the training edges `Hidden` are left out. `Links` must stay.
  void draw(const LinkRows &Links, RowSpan Hidden, Random Draws);

  int64_t rows(int Set) override;
  std::span<const int64_t> offsets(int Map) override;
  void writeDegrees(int Map, float *To) override;
  RowSpan globalIds(int Set) override;
  RowSpan tableRows(int Set) override;
  const EdgeList &listedEdges(int Set) override;
  RowSpan listPlaces(int Set) override { return Drawn[Set].Wholes; }
  std::span<const int64_t> seedTimes(int Set) override;

private:
  /// Edges that lead from rows at one hop to rows at the one before, or seeds.
  struct Edges {
    /// Each edge's global id, or its place among the links.
    RowList Wholes;
    RowList Sources;
    std::vector<int64_t> Offsets;
    Memo<RowList> Ids;
    RowList Keys;
    Memo<std::vector<int64_t>> SeedTimes;
    /// The entries of its Neighbours that this step may not use, in order.
    RowList Hidden;
  };

  /// The entries that a row may take, without an added loop.
  struct Choices {
    int64_t First, Count;
    /// Entries from `First` on that are skipped, and not counted.
    RowSpan Hidden;
  };

  RowSpan randomKeys(int Set) override;
  void evaluate(const plan::Map &Map, RowList &Out) override;

  bool isSampled(int Set) const {
    return Plan.Sets[Set].Kind == plan::SetKind::Sampled;
  }
  RowSpan wholes(int Set);
  void start(const LinkRows *Links, RowSpan Hidden);
  void addSeedEdges(const data::Table &From, RowSpan Wholes, RowSpan Rows,
                    RowSpan Sources, RowSpan Destinations);
  void drawHops(Random Draws);
  void drawBlock(const SamplePlan::Block &Block, Random Draws);
  /// The result is valid until the next call.
  Choices choicesOf(int Set, const NodeRows &Near, int64_t Row);

  std::shared_ptr<const SamplePlan> Wanted;
  const Neighbourhoods &Whole;
  /// By table, and for each hop the rows that it ends at.
  std::vector<NodeRows> Nodes;
  std::vector<std::vector<int64_t>> Ends;
  /// By set.
  std::vector<Edges> Drawn;
  const LinkRows NoLinks;
  RowList Places, Scratch, Order, Skipped;
};

} // namespace gnnc

#endif
