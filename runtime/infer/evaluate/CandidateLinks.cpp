#include "runtime/infer/evaluate/CandidateLinks.h"

#include "runtime/data/Totals.h"

namespace gnnc {

CandidateLinks::CandidateLinks(Session &Model, int64_t Sampled,
                               int64_t MostLinks, bool WithRivals,
                               bool BySamples)
    : Links(*Model.skeleton().links()), Peers(*Model.dataset().Peers),
      Graph(Model.options().Time.empty() ? nullptr : Model.neighbourhoods()),
      Sampled(Sampled), MostLinks(MostLinks), WithRivals(WithRivals),
      BySamples(BySamples), Draws(Model.options().Seed), From(&Links.all()) {
  HostIndexer Ops;
  AtEnd = {Links.standIns(Ops, false), Links.standIns(Ops, true)};
}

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
  Starts.resize(data::greatestOfAll(Peers, Starts.size()) + 1, Order.size());
}

int32_t CandidateLinks::ownNode(LinkQuery Query) const {
  return asRows(Query.AtSource ? From->Sources : From->Destinations)[Query.Row];
}

RowColumn CandidateLinks::standInsFor(LinkQuery Query) const {
  return AtEnd[Query.AtSource].of(ownNode(Query), timeOf(Query));
}

int64_t CandidateLinks::rivalsOf(LinkQuery Query) const {
  if (!WithRivals || Sampled > 0)
    return WithRivals ? Sampled : 0;
  return standInsFor(Query).size();
}

LinkColumns CandidateLinks::list(Indexer &Ops,
                                 const BatchColumns &Batch) const {
  // A device is only asked for the bounds.
  if (!Ops.isHost())
    return {Ops, *From, {MostLinks}};
  auto Asked =
      std::views::iota(Starts[Batch.Number], Starts[Batch.Number + 1]) |
      std::views::transform([this](size_t I) { return query(I); });
  int64_t Size = 0;
  for (LinkQuery Query : Asked)
    Size += 1 + rivalsOf(Query);
  LinkColumns Out(Ops, *From, {Size});
  for (int64_t Next = 0; LinkQuery Query : Asked) {
    auto [Row, AtSource] = Query;
    int32_t Source = asRows(From->Sources)[Row],
            End = asRows(From->Destinations)[Row];
    int64_t Own = Next++;
    Out.set(Own, Source, End, Row, Own, Own);
    Random Picks = Draws.of(Row).of(AtSource);
    RowColumn Some = standInsFor(Query);
    for (int32_t K = 0, Count = static_cast<int32_t>(rivalsOf(Query));
         K < Count; ++K, ++Next) {
      int32_t Node = Sampled > 0 ? AtEnd[AtSource].draw(ownNode(Query),
                                                        timeOf(Query), Picks)
                     : Some.Data ? Some[K]
                                 : K;
      Out.set(Next, AtSource ? Node : Source, AtSource ? End : Node, Row, Own,
              Next);
    }
  }
  if (BySamples && !WithRivals && !Asked.empty()) {
    RowColumn Some = standInsFor(Asked.back());
    Out.Candidates = Some.Data ? Some : Ops.enumerate(Some.Size);
    Out.CandidateTable = Links.endTable(Asked.back().AtSource);
  }
  return Out;
}

} // namespace gnnc
