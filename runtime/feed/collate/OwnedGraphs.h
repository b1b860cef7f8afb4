#ifndef GNNC_RUNTIME_FEED_COLLATE_OWNEDGRAPHS_H
#define GNNC_RUNTIME_FEED_COLLATE_OWNEDGRAPHS_H

#include "runtime/data/Shards.h"
#include "runtime/feed/RowBatches.h"

namespace gnnc {

/// On parts, a rank's share of a batch is the graphs that it owns.
class OwnedGraphs final : public BatchOrder {
public:
  /// `Whole` has global numbers and no shares. This part owns `Count` of those.
  /// `Graphs` must outlive this.
  OwnedGraphs(const data::Table &Graphs, int64_t Count,
              std::shared_ptr<RowBatches> Whole)
      : Graphs(Graphs), Count(Count), Whole(std::move(Whole)) {}

  int64_t arrange(uint64_t Epoch) override { return Whole->arrange(Epoch); }
  void request(int64_t Batch, BatchRequest &Out) const override {
    Whole->request(Batch, Out);
    for (int32_t &Graph : Out.Own)
      Graph = data::localRow(Graphs, Graph);
    std::erase_if(Out.Own, [this](int32_t Row) {
      return Row < 0 || Row >= data::ownedRows(Graphs);
    });
  }
  bool shuffles() const override { return Whole->shuffles(); }
  int64_t mostOwn() const override {
    return std::clamp<int64_t>(Count, 1, Whole->mostOwn());
  }

private:
  const data::Table &Graphs;
  int64_t Count;
  std::shared_ptr<RowBatches> Whole;
};

} // namespace gnnc

#endif
