// Which links each step scores.

#ifndef GNNC_RUNTIME_LINKS_LINKBATCHES_H
#define GNNC_RUNTIME_LINKS_LINKBATCHES_H

#include "runtime/links/LinkData.h"
#include "runtime/stream/RowBatches.h"

namespace gnnc {

class LinkBatches {
public:
  virtual ~LinkBatches() = default;

  /// Gives the number of batches.
  virtual int64_t arrange(uint64_t Epoch) = 0;
  /// This rank's links. Any thread may call it.
  virtual void fill(int64_t Batch, LinkRows &Out) const = 0;
  virtual int64_t mostLinks() const = 0;
  virtual bool shuffles() const { return false; }
  /// A stream for each epoch.
  virtual Random random() const = 0;

  /// The training edges whose twins carry no messages, on any rank.
  virtual bool hides() const { return false; }
  virtual RowSpan hidden(int64_t Batch) const { return {}; }
};

/// Rows of an edge table, with corrupted copies.
class TableLinks final : public LinkBatches {
public:
  /// With `Hides`, `From` is the training table.
  TableLinks(const LinkData &Links, const data::Table &From, RowBatches Rows,
             int64_t Negatives, bool Hides)
      : Links(Links), From(&From), Rows(std::move(Rows)), Negatives(Negatives),
        Hides(Hides) {}

  /// Takes effect with the next pass.
  void replace(const data::Table &Other, RowBatches OtherRows) {
    From = &Other;
    Rows = std::move(OtherRows);
  }

  /// Outside training, even no links need a batch, for the values on other
  /// sets.
  int64_t arrange(uint64_t Epoch) override {
    return std::max<int64_t>(Rows.arrange(Epoch), shuffles() ? 0 : 1);
  }
  void fill(int64_t Batch, LinkRows &Out) const override {
    Links.list(*From, Rows.share(Batch), Negatives, Rows.random().of(~0ULL),
               Out);
  }
  int64_t mostLinks() const override {
    return Rows.largestShare() * (Negatives + 1);
  }
  bool shuffles() const override { return Rows.shuffles(); }
  Random random() const override { return Rows.random(); }
  bool hides() const override { return Hides; }
  RowSpan hidden(int64_t Batch) const override {
    return Hides ? Rows.whole(Batch) : RowSpan();
  }

private:
  const LinkData &Links;
  const data::Table *From;
  RowBatches Rows;
  int64_t Negatives;
  bool Hides;
};

} // namespace gnnc

#endif
