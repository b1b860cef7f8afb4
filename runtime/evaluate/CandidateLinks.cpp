#include "runtime/evaluate/CandidateLinks.h"

namespace gnnc {

CandidateLinks::CandidateLinks(Session &Model, int64_t Sampled,
                               int64_t MostLinks, bool WithRivals)
    : Data(Model.dataset()), Links(*Model.links()),
      Graph(Model.options().Time.empty() ? nullptr : Model.neighbourhoods()),
      Sampled(Sampled), MostLinks(MostLinks), WithRivals(WithRivals),
      Draws(Model.options().Seed), From(&Links.all()) {}

// Queries that see the same rows share one run of the encoder. Others share
// nothing, so few of their links fit in a batch.
void CandidateLinks::ask(const data::Table &Table,
                         std::span<const LinkQuery> Asked) {
  constexpr int64_t MostUnshared = 1024;
  From = &Table;
  Times = Links.timesOf(Table);
  Queries = Asked;
  Order.resize(Queries.size());
  std::iota(Order.begin(), Order.end(), 0);
  std::ranges::sort(Order, {}, [&](size_t I) {
    return std::tuple(Queries[I].AtSource, timeOf(Queries[I]), I);
  });
  Starts.clear();
  int64_t Used = 0, Bound = 0;
  for (size_t I = 0; I < Order.size(); ++I) {
    int64_t Count = 1 + rivalsOf(query(I));
    int64_t Before =
        std::exchange(Bound, Graph ? Graph->boundFor(timeOf(query(I))) : 0);
    int64_t Most =
        Bound == Before ? MostLinks : (WithRivals ? MostUnshared : 0);
    if (I == 0 || Used + Count > Most ||
        query(I).AtSource != query(I - 1).AtSource) {
      Starts.push_back(I);
      Used = 0;
    }
    Used += Count;
  }
  Starts.push_back(Order.size());
}

int32_t CandidateLinks::ownNode(LinkQuery Query) const {
  return asRows(Query.AtSource ? From->Sources : From->Destinations)[Query.Row];
}

std::optional<RowSpan> CandidateLinks::standInsFor(LinkQuery Query) const {
  return Links.standIns(Query.AtSource).of(ownNode(Query), timeOf(Query));
}

int64_t CandidateLinks::rivalsOf(LinkQuery Query) const {
  if (!WithRivals || Sampled > 0)
    return WithRivals ? Sampled : 0;
  return Links.standIns(Query.AtSource).count(ownNode(Query), timeOf(Query));
}

void CandidateLinks::listCandidates(LinkQuery Latest, LinkRows &Out) const {
  Out.CandidateTable = Links.endTable(Latest.AtSource);
  if (std::optional<RowSpan> Some = standInsFor(Latest))
    Out.Candidates.assign(Some->begin(), Some->end());
  else
    fillIdentity(Out.Candidates, Data.Tables[Out.CandidateTable].Rows);
}

void CandidateLinks::fill(int64_t Batch, LinkRows &Out) const {
  Out.From = From;
  Out.clear();
  for (size_t I = Starts[Batch]; I < Starts[Batch + 1]; ++I) {
    LinkQuery Query = query(I);
    auto [Row, AtSource] = Query;
    int32_t Source = asRows(From->Sources)[Row];
    int32_t End = asRows(From->Destinations)[Row];
    size_t Own = Out.size();
    Out.add(Source, End, Row, Own, static_cast<int64_t>(Own));
    Random Picks = Draws.of(Row).of(AtSource);
    std::optional<RowSpan> Some = standInsFor(Query);
    for (int32_t K = 0, Count = static_cast<int32_t>(rivalsOf(Query));
         K < Count; ++K) {
      int32_t Node = Sampled > 0 ? Links.standIns(AtSource).draw(
                                       ownNode(Query), timeOf(Query), Picks)
                     : Some      ? (*Some)[K]
                                 : K;
      Out.add(AtSource ? Node : Source, AtSource ? End : Node, Row, Own,
              std::ssize(Out));
    }
  }
  if (isTimed() && !WithRivals)
    listCandidates(query(Starts[Batch + 1] - 1), Out);
}

} // namespace gnnc
