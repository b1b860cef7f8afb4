#include "runtime/infer/evaluate/LinkMetrics.h"

#include "runtime/infer/metrics/Evaluation.h"
#include "runtime/support/Error.h"

#include <cmath>

namespace gnnc {
namespace {

bool isOverSources(const plan::Metric &Metric) {
  return Metric.Function == "recall" || Metric.Function == "ndcg";
}

std::vector<const plan::Metric *> rankingMetrics(const plan::Plan &Plan,
                                                 int64_t Candidates) {
  std::vector<const plan::Metric *> Found;
  for (const plan::Metric &Metric : Plan.Metrics)
    if (Metric.Ranks && Metric.Candidates == Candidates)
      Found.push_back(&Metric);
  return Found;
}

/// Counts the scores above one, and those that are not below it.
struct Tally {
  void add(float Score, float Own, int32_t Times = 1) {
    Above += Score > Own ? Times : 0;
    NotBelow += Score >= Own ? Times : 0;
    Ordered += Score >= Own || Score < Own ? Times : 0;
  }
  /// Ties take their mean rank.
  double rank() const {
    return 1 + ((static_cast<double>(Above) + NotBelow) / 2);
  }

  int32_t Above = 0, NotBelow = 0, Ordered = 0;
};

double rankAmongUnknown(Tally All, const ScoredCandidates &Scored,
                        RowSpan Known) {
  if (!Scored.Nodes) {
    for (int32_t Node : Known)
      All.add(Scored.Scores[Node], Scored.Own, -1);
    return All.rank();
  }
  for (size_t I = 0; I < Scored.Nodes->size(); ++I)
    if (Scored.Scores[I] >= Scored.Own &&
        std::ranges::binary_search(Known, (*Scored.Nodes)[I]))
      All.add(Scored.Scores[I], Scored.Own, -1);
  return All.rank();
}

} // namespace

LinkMetrics::LinkMetrics(Session &Model, const Batching &Wanted,
                         int64_t Candidates)
    : Model(Model), Edges(Model.skeleton().links()->all()),
      Metrics(rankingMetrics(Model.plan(), Candidates)),
      Scorer(Model, Wanted, Candidates, asks(true), asks(false)) {}

bool LinkMetrics::asks(bool AtSource) const {
  const plan::Links &Options = Model.links()->options();
  return std::ranges::any_of(Metrics, [&](const plan::Metric *Metric) {
    if (isOverSources(*Metric))
      return !AtSource;
    return AtSource ? Options.CorruptSource : Options.CorruptDestination;
  });
}

std::vector<LinkMetrics::Standing>
LinkMetrics::rank(std::span<const LinkQuery> Queries) {
  std::vector<KnownLinks> Known;
  for (const plan::Metric *Metric : Metrics)
    Known.emplace_back(*Model.skeleton().links(),
                       std::vector(Metric->By.empty() ? 0 : 1, Metric->By),
                       isOverSources(*Metric));
  std::vector<Standing> Found(Queries.size() * Metrics.size());
  Scorer.score(
      Edges, Queries, [&](size_t Position, const ScoredCandidates &Scored) {
        Tally All;
        for (float Score : Scored.Scores)
          All.add(Score, Scored.Own);
        Standing *Own = &Found[Position * Metrics.size()];
        for (size_t I = 0; I < Metrics.size(); ++I) {
          if (All.Ordered != std::ssize(Scored.Scores))
            Own[I] = {NAN, NAN};
          else if (I > 0 && Metrics[I]->By == Metrics[I - 1]->By &&
                   isOverSources(*Metrics[I]) == isOverSources(*Metrics[I - 1]))
            Own[I] = Own[I - 1];
          else
            Own[I] = {rankAmongUnknown(All, Scored,
                                       Known[I].of(Edges, Queries[Position])),
                      Scored.Own};
        }
      });
  return Found;
}

double LinkMetrics::overLinks(size_t Metric, data::Split Wanted) const {
  const plan::Links &Options = Model.links()->options();
  auto Top = static_cast<double>(Metrics[Metric]->Top);
  double Sum = 0, Count = 0;
  for (size_t I = 0; I < Asked.size(); ++I) {
    if ((*Edges.Splits)[Asked[I].Row] != Wanted ||
        !(Asked[I].AtSource ? Options.CorruptSource
                            : Options.CorruptDestination))
      continue;
    double Rank = Standings[(I * Metrics.size()) + Metric].Rank;
    Sum += Top > 0 ? static_cast<double>(Rank <= Top) : 1 / Rank;
    Count += 1;
  }
  return Sum / Count;
}

// A source's other links in the split were left out of each one's rank, and
// here take their places in one list.
double LinkMetrics::overSources(size_t Metric, data::Split Wanted) const {
  const plan::Metric &Described = *Metrics[Metric];
  std::map<std::pair<int32_t, int32_t>, std::map<int32_t, Standing>> Lists;
  for (size_t I = 0; I < Asked.size(); ++I) {
    auto [Row, AtSource] = Asked[I];
    if (AtSource || (*Edges.Splits)[Row] != Wanted)
      continue;
    int32_t By =
        Described.By.empty() ? 0 : (*Edges.field(Described.By).Categories)[Row];
    Lists[{asRows(Edges.Sources)[Row], By}].emplace(
        asRows(Edges.Destinations)[Row],
        Standings[(I * Metrics.size()) + Metric]);
  }
  bool IsRecall = Described.Function == "recall";
  auto Gain = [&](double Rank) {
    return IsRecall ? 1 : 1 / std::log2(Rank + 1);
  };
  auto Top = static_cast<double>(Described.Top);
  double Sum = 0;
  for (const auto &[Source, List] : Lists) {
    double Found = 0, Best = 0, Position = 0;
    for (const auto &[Node, Own] : List) {
      Best += (IsRecall || ++Position <= Top) ? Gain(Position) : 0;
      if (Own.Rank > Top)
        continue;
      Tally Others;
      for (const auto &[Other, Rival] : List)
        Others.add(Rival.Score, Own.Score, Other == Node ? 0 : 1);
      if (double Rank = Own.Rank + Others.rank() - 1; Rank <= Top)
        Found += Gain(Rank);
    }
    Sum += Found / Best;
  }
  return Sum / static_cast<double>(Lists.size());
}

void LinkMetrics::evaluate(std::span<const data::Split> Splits, Scores &Out) {
  std::span<const data::Split> OfEdges = Edges.Splits->span();
  Asked.clear();
  for (bool AtSource : {false, true})
    for (int32_t Row = 0; asks(AtSource) && Row < std::ssize(OfEdges); ++Row)
      if (std::ranges::count(Splits, OfEdges[Row]) > 0)
        Asked.push_back({Row, AtSource});
  Standings = Model.peers().gather<Standing>(
      rank(Model.peers().Self.shareOf(std::span(Asked))));
  auto Broken = std::ranges::find_if(
      Standings, [](const Standing &Each) { return std::isnan(Each.Rank); });
  if (Broken != Standings.end())
    throw Error(
        "a score is NaN, so the edge in row " +
        std::to_string(
            Asked[(Broken - Standings.begin()) / Metrics.size()].Row + 1) +
        " of " + quote(Edges.Name) + " cannot be ranked");
  for (data::Split Each : Splits)
    for (size_t I = 0;
         std::ranges::count(OfEdges, Each) > 0 && I < Metrics.size(); ++I)
      Out.add(prefixOf(Each) + Metrics[I]->Name, isOverSources(*Metrics[I])
                                                     ? overSources(I, Each)
                                                     : overLinks(I, Each));
}

} // namespace gnnc
