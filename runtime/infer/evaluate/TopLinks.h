#ifndef GNNC_RUNTIME_INFER_EVALUATE_TOPLINKS_H
#define GNNC_RUNTIME_INFER_EVALUATE_TOPLINKS_H

#include "runtime/infer/evaluate/CandidateScorer.h"

namespace gnnc {

/// The category fields of the scored edges that the score depends on. Throws an
/// Error if it reads a field that an unknown link lacks. `Time` is the bound,
/// or empty.
std::set<std::string> variedFields(const plan::Plan &Plan,
                                   const LinkData &Links,
                                   const std::string &Time);

/// A link for each source and each combination of the categories `Varied`, at
/// the time `Present`. `Links` are of `Data`, and `Own` has their encodings.
data::Table listQueries(const plan::Plan &Plan, const data::Dataset &Data,
                        const LinkData &Links, const data::Table &Own,
                        int64_t Present, RowSpan Sources,
                        const std::set<std::string> &Varied);

/// The best destinations so far for each source of some queries.
class BestLinks {
public:
  /// `Asked` must outlive this.
  BestLinks(const data::Table &Asked, int64_t Count)
      : Asked(Asked), Count(Count) {}

  /// Takes the scores of a row of `Asked`, but for its source itself and the
  /// rising nodes `Linked`. Throws an Error for a NaN.
  void offer(int32_t Query, const ScoredCandidates &Scored, RowSpan Linked);
  /// The links of each of `Sources`, best first. All ranks call it at once.
  data::Table take(const data::Dataset &Data, Channel &Peers, RowSpan Sources);

private:
  struct Choice {
    /// Negated, so that the best sorts first.
    float Cost;
    int32_t Query, Node;

    auto operator<=>(const Choice &) const = default;
  };

  const data::Table &Asked;
  int64_t Count;
  /// A heap for each source, with its worst choice on top.
  std::map<int32_t, std::vector<Choice>> Best;
};

/// For each of `Sources`, its `Count` best links that the data does not have in
/// any split, best first. Every value of the category fields that the score
/// reads is tried. Ties go to the earlier value, and then to the earlier node.
data::Table findTopLinks(Session &Model, CandidateScorer &Scorer,
                         RowSpan Sources, int64_t Count);

} // namespace gnnc

#endif
