#ifndef GNNC_RUNTIME_EVALUATE_CANDIDATELINKS_H
#define GNNC_RUNTIME_EVALUATE_CANDIDATELINKS_H

#include "runtime/evaluate/KnownLinks.h"
#include "runtime/links/LinkBatches.h"
#include "runtime/session/Session.h"

namespace gnnc {

/// Batches of queries: each one's own link, followed by its rivals unless the
/// score is factored. A query's place is its number in the order of the
/// batches.
class CandidateLinks final : public LinkBatches {
public:
  /// `Sampled` is the number of random rivals, or 0 for all.
  CandidateLinks(Session &Model, int64_t Sampled, int64_t MostLinks,
                 bool WithRivals);

  /// Both must outlive the pass.
  void ask(const data::Table &Table, std::span<const LinkQuery> Asked);

  bool isTimed() const { return Graph != nullptr; }
  size_t firstOf(int64_t Batch) const { return Starts[Batch]; }
  size_t placeAsAsked(size_t Place) const { return Order[Place]; }
  LinkQuery query(size_t Place) const { return Queries[Order[Place]]; }
  int32_t ownNode(LinkQuery Query) const;
  /// See StandIns::of.
  std::optional<RowSpan> standInsFor(LinkQuery Query) const;

  int64_t arrange(uint64_t) override { return std::ssize(Starts) - 1; }
  int64_t mostLinks() const override { return MostLinks; }
  Random random() const override { return Draws; }
  void fill(int64_t Batch, LinkRows &Out) const override;

private:
  int64_t timeOf(LinkQuery Query) const {
    return Times.empty() ? 0 : Times[Query.Row];
  }
  int64_t rivalsOf(LinkQuery Query) const;
  void listCandidates(LinkQuery Latest, LinkRows &Out) const;

  const data::Dataset &Data;
  const LinkData &Links;
  /// Null with no time bound.
  std::shared_ptr<const Neighbourhoods> Graph;
  int64_t Sampled, MostLinks;
  bool WithRivals;
  Random Draws;
  const data::Table *From;
  std::span<const int64_t> Times;
  std::span<const LinkQuery> Queries;
  std::vector<size_t> Order, Starts{0};
};

} // namespace gnnc

#endif
