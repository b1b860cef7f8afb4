#include "runtime/evaluate/CandidateScorer.h"

#include "runtime/metrics/Evaluation.h"
#include "runtime/session/Batching.h"

namespace gnnc {

/// Each query's own link, followed by its rivals unless the score is factored.
class CandidateLinks final : public LinkBatches {
public:
  CandidateLinks(const Session &Model, int64_t Sampled, int64_t MostLinks,
                 bool WithRivals)
      : Data(Model.dataset()), Links(*Model.links()), Sampled(Sampled),
        MostLinks(MostLinks), WithRivals(WithRivals),
        Draws(Model.options().Seed), From(&Links.all()) {}

  void ask(const data::Table &Table, std::span<const LinkQuery> Asked) {
    From = &Table;
    Queries = Asked;
    Starts.clear();
    int64_t Used = 0;
    for (size_t I = 0; I < Queries.size(); ++I) {
      int64_t Count = 1 + rivalsOf(Queries[I]);
      if (I == 0 || Used + Count > MostLinks ||
          Queries[I].AtSource != Queries[I - 1].AtSource) {
        Starts.push_back(I);
        Used = 0;
      }
      Used += Count;
    }
    Starts.push_back(Queries.size());
  }

  size_t firstOf(int64_t Batch) const { return Starts[Batch]; }
  LinkQuery query(size_t Place) const { return Queries[Place]; }
  int32_t ownNode(LinkQuery Query) const {
    return asRows(Query.AtSource ? From->Sources
                                 : From->Destinations)[Query.Row];
  }

  int64_t arrange(uint64_t) override { return std::ssize(Starts) - 1; }
  int64_t mostLinks() const override { return MostLinks; }

  void fill(int64_t Batch, LinkRows &Out) const override {
    Out.From = From;
    Out.clear();
    for (size_t I = Starts[Batch]; I < Starts[Batch + 1]; ++I) {
      auto [Row, AtSource] = Queries[I];
      int32_t Source = asRows(From->Sources)[Row];
      int32_t End = asRows(From->Destinations)[Row];
      size_t Own = Out.size();
      Out.add(Source, End, Row, Own, static_cast<int64_t>(Own));
      Random Picks = Draws.of(Row).of(AtSource);
      RowSpan Peers = Links.peersOf(AtSource, ownNode(Queries[I]));
      for (int32_t K = 0, Count = static_cast<int32_t>(rivalsOf(Queries[I]));
           K < Count; ++K) {
        int32_t Node =
            Sampled > 0 ? Links.drawPeer(AtSource, ownNode(Queries[I]), Picks)
            : Peers.empty() ? K
                            : Peers[K];
        Out.add(AtSource ? Node : Source, AtSource ? End : Node, Row, Own,
                std::ssize(Out));
      }
    }
  }

private:
  int64_t rivalsOf(LinkQuery Query) const {
    if (!WithRivals || Sampled > 0)
      return WithRivals ? Sampled : 0;
    RowSpan Peers = Links.peersOf(Query.AtSource, ownNode(Query));
    return Peers.empty() ? Data.Tables[Links.endTable(Query.AtSource)].Rows
                         : std::ssize(Peers);
  }

  const data::Dataset &Data;
  const LinkData &Links;
  int64_t Sampled, MostLinks;
  bool WithRivals;
  Random Draws;
  const data::Table *From;
  std::span<const LinkQuery> Queries;
  std::vector<size_t> Starts{0};
};

CandidateScorer::CandidateScorer(Session &Model, int64_t Sampled, bool AtSource,
                                 bool AtDestination)
    : Model(Model), Factored(Sampled == 0) {
  constexpr int64_t ScoresAtOnce = 1 << 23, MostQueries = 1024;
  int64_t Nodes = 1;
  for (bool Source : {false, true}) {
    if (!(Source ? AtSource : AtDestination))
      continue;
    const plan::Result *Query = factor(Source, "query");
    const data::Table &Table =
        Model.dataset().Tables[Model.links()->endTable(Source)];
    Factored = Factored && Query && Table.GraphTable < 0;
    Nodes = std::max(Nodes, paddedNodes(Source));
    if (Query)
      CandidateFloats = std::max<size_t>(CandidateFloats,
                                         Query->Shape[0] * paddedNodes(Source));
  }
  int64_t Most =
      Factored ? std::clamp<int64_t>(ScoresAtOnce / Nodes, 1, MostQueries)
               : std::max(LinksAtOnce, 1 + (Sampled > 0 ? Sampled : Nodes));
  ProductFloats = Most * Nodes;
  auto Made = std::make_unique<CandidateLinks>(Model, Sampled, Most, !Factored);
  Links = Made.get();
  Steps = &addLinkRunner(
      Model, Factored ? Model.programs().Factors : Model.programs().Score,
      std::move(Made));
}

const plan::Result *CandidateScorer::factor(bool AtSource,
                                            const char *Part) const {
  return findResult(Model.programs().Factors, plan::ResultKind::Output,
                    std::string(AtSource ? "src." : "dst.") + Part);
}

int64_t CandidateScorer::paddedNodes(bool AtSource) const {
  constexpr int64_t Unit = 64;
  int64_t Nodes =
      Model.dataset().Tables[Model.links()->endTable(AtSource)].Rows;
  // An odd number of units keeps a column from falling into one cache set.
  return (((Nodes + Unit - 1) / Unit) | 1) * Unit;
}

size_t CandidateScorer::bytes() const {
  return Factored ? paddedSize(CandidateFloats * sizeof(float)) +
                        paddedSize(ProductFloats * sizeof(float))
                  : 0;
}

void CandidateScorer::load() {
  if (!Factored)
    return;
  Candidates =
      DeviceBuffer(Model.device(), CandidateFloats * sizeof(float), "ranking");
  Products =
      DeviceBuffer(Model.device(), ProductFloats * sizeof(float), "ranking");
}

void CandidateScorer::transposeCandidates(bool AtSource) {
  const plan::Result &Result = *factor(AtSource, "candidates");
  std::span<const float> Rows = Steps->read(Result, Scratch);
  size_t Width = Result.Shape[0], Padded = paddedNodes(AtSource);
  std::vector<float> Column(Padded);
  for (size_t K = 0; K < Width; ++K) {
    for (size_t Node = 0; Node < Rows.size() / Width; ++Node)
      Column[Node] = Rows[(Node * Width) + K];
    Model.device().upload(Candidates.address() + (K * Padded * sizeof(float)),
                          Column.data(), Padded * sizeof(float));
  }
}

void CandidateScorer::visitProducts(int64_t Batch, const Visitor &Visit) {
  size_t First = Links->firstOf(Batch);
  bool AtSource = Links->query(First).AtSource;
  if (Batch == 0 || AtSource != Links->query(First - 1).AtSource)
    transposeCandidates(AtSource);
  const plan::Result &Queries = *factor(AtSource, "query");
  RowSpan Places = Steps->globalIds(Queries.Set);
  int64_t Padded = paddedNodes(AtSource);
  Model.device().product({.Left = Steps->addressOf(Queries.Buffer),
                          .Right = Candidates.address(),
                          .Result = Products.address(),
                          .Rows = std::ssize(Places),
                          .K = Queries.Shape[0],
                          .N = Padded});
  std::span<const float> All = viewOnHost(Model.device(), Products.address(),
                                          Places.size() * Padded, Scratch);
  int64_t Nodes =
      Model.dataset().Tables[Model.links()->endTable(AtSource)].Rows;
  for (size_t Row = 0; Row < Places.size(); ++Row) {
    std::span<const float> Scores = All.subspan(Row * Padded, Nodes);
    size_t Place = First + Places[Row];
    Visit(Place, {Scores[Links->ownNode(Links->query(Place))], Scores});
  }
}

void CandidateScorer::visitLinks(int64_t Batch, const Visitor &Visit) {
  const plan::Result &Result = Steps->program().Results.front();
  std::span<const float> Scores = Steps->read(Result, Scratch);
  RowSpan Places = Steps->globalIds(Result.Set);
  Ordered.resize(Scores.size());
  for (size_t Row = 0; Row < Scores.size(); ++Row)
    Ordered[Places[Row]] = Scores[Row];
  Links->fill(Batch, Listed);
  size_t Place = Links->firstOf(Batch);
  RowSpan Nodes =
      Links->query(Place).AtSource ? Listed.Sources : Listed.Destinations;
  for (size_t Own = 0, End = 1; Own < Listed.size(); Own = End++) {
    while (End < Listed.size() &&
           Listed.Positives[End] == Listed.Positives[Own])
      ++End;
    size_t Count = End - Own - 1;
    Visit(Place++, {Ordered[Own], std::span(Ordered).subspan(Own + 1, Count),
                    Nodes.subspan(Own + 1, Count)});
  }
}

void CandidateScorer::score(const data::Table &From,
                            std::span<const LinkQuery> Queries,
                            const Visitor &Visit) {
  Links->ask(From, Queries);
  int64_t Batches = Steps->startPass(0);
  try {
    for (int64_t Batch = 0; Batch < Batches; ++Batch) {
      Steps->run(Batch, nullptr);
      Factored ? visitProducts(Batch, Visit) : visitLinks(Batch, Visit);
    }
  } catch (...) {
    // This waits for the threads that read the caller's queries.
    Steps->startPass(0);
    throw;
  }
}

} // namespace gnnc
