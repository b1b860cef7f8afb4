#ifndef GNNC_RUNTIME_INFER_EVALUATE_CANDIDATELINKS_H
#define GNNC_RUNTIME_INFER_EVALUATE_CANDIDATELINKS_H

#include "runtime/feed/links/LinkSource.h"
#include "runtime/infer/evaluate/KnownLinks.h"
#include "runtime/model/Session.h"

namespace gnnc {

/// Batches of queries: each one's own link, followed by its rivals unless the
/// score is factored. A query's position is its number in the order of the
/// batches.
class CandidateLinks final : public LinkBatches {
public:
  /// `Sampled` is the number of random rivals, or 0 for all. With `BySamples`,
  /// each batch is encoded on a sample of its own.
  CandidateLinks(Session &Model, int64_t Sampled, int64_t MostLinks,
                 bool WithRivals, bool BySamples);

  /// Both must outlive the pass. On parts all ranks call it at once, and those
  /// with fewer batches end with empty ones.
  void ask(const data::Table &Table, std::span<const LinkQuery> Asked);

  bool isEmpty(int64_t Batch) const {
    return Starts[Batch] == Starts[Batch + 1];
  }
  size_t firstOf(int64_t Batch) const { return Starts[Batch]; }
  size_t positionAsAsked(size_t Position) const { return Order[Position]; }
  LinkQuery query(size_t Position) const { return Queries[Order[Position]]; }
  int32_t ownNode(LinkQuery Query) const;
  /// See StandIns::of.
  RowColumn standInsFor(LinkQuery Query) const;

  int64_t arrange(uint64_t) override { return std::ssize(Starts) - 1; }
  void request(int64_t, BatchRequest &Out) const override {
    Out.Draws.Neighbours = Draws.of(Out.Number);
  }
  int64_t mostOwn() const override { return MostLinks; }
  LinkColumns list(Indexer &Ops, const BatchColumns &Batch) const override;

private:
  int64_t timeOf(LinkQuery Query) const {
    return Times.empty() ? 0 : Times[Query.Row];
  }
  int64_t rivalsOf(LinkQuery Query) const;

  const LinkData &Links;
  Channel &Peers;
  /// Null with no time bound.
  std::shared_ptr<const Neighbourhoods> Graph;
  /// At the destination and at the source.
  std::array<StandIns, 2> AtEnd;
  int64_t Sampled, MostLinks;
  bool WithRivals, BySamples;
  Random Draws;
  const data::Table *From;
  std::span<const int64_t> Times;
  std::span<const LinkQuery> Queries;
  std::vector<size_t> Order, Starts{0};
};

} // namespace gnnc

#endif
