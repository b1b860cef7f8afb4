#ifndef GNNC_RUNTIME_INFER_EVALUATE_LINKMETRICS_H
#define GNNC_RUNTIME_INFER_EVALUATE_LINKMETRICS_H

#include "runtime/infer/evaluate/CandidateScorer.h"
#include "runtime/infer/metrics/Scores.h"

namespace gnnc {

/// The model's `mrr`, `hits`, `recall` and `ndcg` that take one number of
/// candidates. They share a pass, which the ranks divide.
class LinkMetrics {
public:
  LinkMetrics(Session &Model, const Batching &Wanted, int64_t Candidates);

  CandidateScorer &scorer() { return Scorer; }
  /// Adds each metric of those of `Splits` that have edges. Throws an Error for
  /// a score that is NaN.
  void evaluate(std::span<const data::Split> Splits, Scores &Out);

private:
  /// Where a link comes among the candidates that are not known links.
  struct Standing {
    double Rank;
    float Score;
  };

  bool asks(bool AtSource) const;
  /// For each query, one for each metric.
  std::vector<Standing> rank(std::span<const LinkQuery> Queries);
  double overLinks(size_t Metric, data::Split Wanted) const;
  double overSources(size_t Metric, data::Split Wanted) const;

  Session &Model;
  const data::Table &Edges;
  std::vector<const plan::Metric *> Metrics;
  CandidateScorer Scorer;
  /// Of all ranks, from the latest pass.
  std::vector<LinkQuery> Asked;
  std::vector<Standing> Standings;
};

} // namespace gnnc

#endif
