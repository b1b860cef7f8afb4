// Scores a link's rivals: the same link with each candidate at one end.

#ifndef GNNC_RUNTIME_INFER_EVALUATE_CANDIDATESCORER_H
#define GNNC_RUNTIME_INFER_EVALUATE_CANDIDATESCORER_H

#include "runtime/infer/evaluate/CandidateLinks.h"
#include "runtime/model/Batching.h"

namespace gnnc {

struct ScoredCandidates {
  /// The score of the link as it is.
  float Own;
  std::span<const float> Scores;
  /// The node of each score. Nothing if they are all the table's, in order.
  std::optional<RowSpan> Nodes;
};

/// Runs the encoder once a pass, or under a time bound or on parts on a sample
/// for each batch. A score that the compiler has factored takes a matrix
/// product for each chunk of queries, and any other is computed link by link.
class CandidateScorer {
public:
  /// `Sampled` is the number of random candidates, or 0 for all. `AtSource` and
  /// `AtDestination` say which queries will come. Adds a runner to `Model`.
  CandidateScorer(Session &Model, const Batching &Wanted, int64_t Sampled,
                  bool AtSource, bool AtDestination);

  /// The device memory that `load` takes.
  size_t bytes() const;
  void load();

  /// `Queries` has those of one end together. `Visit` gets each one's position
  /// among them, in no order.
  using Visitor = std::function<void(size_t, const ScoredCandidates &)>;
  void score(const data::Table &From, std::span<const LinkQuery> Queries,
             const Visitor &Visit);

private:
  const plan::Result *factor(bool AtSource, const char *Part) const;
  void multiply(const plan::Result &Candidates, std::span<const float> Queries);
  void visitProducts(int64_t Batch, const Visitor &Visit);
  void visitScores(size_t Position, std::span<const float> OfAll,
                   const Visitor &Visit);
  void visitLinks(int64_t Batch, const Visitor &Visit);

  Session &Model;
  const plan::Program &Factors;
  const plan::Program &Products;
  bool Factored;
  /// For a factored score: the queries of one product, and the most candidates.
  int64_t Chunk = 0, MostNodes = 1;
  Engine Multiplier;
  std::shared_ptr<CandidateLinks> Links;
  Runner *Steps;
  DeviceBuffer Columns, Scores;
  std::vector<float> Scratch, QueryScratch, Transposed, Ordered;
  RowList PositionScratch, NodeScratch;
  HostIndexer Ops;
};

} // namespace gnnc

#endif
