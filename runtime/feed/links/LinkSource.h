// Which links each step scores, and batches of them that need no sampling.

#ifndef GNNC_RUNTIME_FEED_LINKS_LINKSOURCE_H
#define GNNC_RUNTIME_FEED_LINKS_LINKSOURCE_H

#include "runtime/feed/RowBatches.h"
#include "runtime/feed/links/LinkData.h"

namespace gnnc {

class LinkBatches : public BatchOrder {
public:
  /// This rank's links. Any thread may call it.
  virtual LinkColumns list(Indexer &Ops, const BatchColumns &Batch) const = 0;
};

/// Rows of an edge table, with corrupted copies.
class TableLinks final : public LinkBatches {
public:
  /// With `Hides`, `From` is the training table, and the end groups of a
  /// batch's edges carry no messages.
  TableLinks(const LinkData &Links, const data::Table &From, RowBatches Rows,
             int64_t Negatives, bool Hides)
      : Links(Links), From(From), Rows(std::move(Rows)), Negatives(Negatives),
        Hides(Hides) {}

  /// Takes effect with the next pass.
  void replace(RowBatches OtherRows) { Rows = std::move(OtherRows); }

  /// Outside training, even no links need a batch, for the values on other
  /// sets.
  int64_t arrange(uint64_t Epoch) override {
    return std::max<int64_t>(Rows.arrange(Epoch), shuffles() ? 0 : 1);
  }
  void request(int64_t Batch, BatchRequest &Out) const override {
    Rows.request(Batch, Out);
    if (Hides)
      Out.Hidden.assign(Rows.whole(Batch).begin(), Rows.whole(Batch).end());
  }
  bool shuffles() const override { return Rows.shuffles(); }
  int64_t mostOwn() const override { return Rows.mostOwn(); }
  RowBatches *divider() override { return &Rows; }
  int64_t mostHidden() const override { return Hides ? Rows.size() : 0; }
  LinkColumns list(Indexer &Ops, const BatchColumns &Batch) const override {
    return Links.list(Ops, From, Batch.Own, Negatives, &Batch.Draws->Negatives);
  }

private:
  const LinkData &Links;
  const data::Table &From;
  RowBatches Rows;
  int64_t Negatives;
  bool Hides;
};

/// Every step encodes the whole graph, less any hidden edges.
std::unique_ptr<BatchSource>
linksOnWholeGraph(const plan::Plan &Plan, const data::Dataset &Data,
                  const LinkData &Links, std::shared_ptr<LinkBatches> Batches);

} // namespace gnnc

#endif
