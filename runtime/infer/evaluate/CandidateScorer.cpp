#include "runtime/infer/evaluate/CandidateScorer.h"

#include "runtime/infer/metrics/Evaluation.h"

namespace gnnc {

CandidateScorer::CandidateScorer(Session &Model, const Batching &Wanted,
                                 int64_t Sampled, bool AtSource,
                                 bool AtDestination)
    : Model(Model),
      Factors(Wanted.Time.empty()
                  ? Model.program(plan::Role::Factors)
                  : Model.program(plan::Role::Factors, plan::Mode::Sampled)),
      Factored(Sampled == 0) {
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
  bool Timed = !Wanted.Time.empty();
  Chunk = std::clamp<int64_t>(ScoresAtOnce / Nodes, 1, MostQueries);
  ProductFloats = Chunk * Nodes;
  int64_t Most = std::max(LinksAtOnce, 1 + (Sampled > 0 ? Sampled : Nodes));
  if (Factored)
    Most = Timed ? LinksAtOnce : Chunk;
  Links = std::make_shared<CandidateLinks>(Model, Sampled, Most, !Factored);
  Steps =
      &addRunner(Model, Wanted,
                 {.Role = Factored ? plan::Role::Factors : plan::Role::Score,
                  .Links = Links});
}

const plan::Result *CandidateScorer::factor(bool AtSource,
                                            const char *Part) const {
  return findResult(Factors, plan::ResultKind::Output,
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
  RowSpan Nodes = Steps->globalIds(Result.Set);
  std::vector<float> Column(Padded);
  for (size_t K = 0; K < Width; ++K) {
    for (size_t Row = 0; Row < Nodes.size(); ++Row)
      Column[Nodes[Row]] = Rows[(Row * Width) + K];
    Model.device().upload(Candidates.address() + (K * Padded * sizeof(float)),
                          Column.data(), Padded * sizeof(float));
  }
}

void CandidateScorer::visitProducts(int64_t Batch, const Visitor &Visit) {
  size_t First = Links->firstOf(Batch);
  bool AtSource = Links->query(First).AtSource;
  if (Batch == 0 || Links->isTimed() ||
      AtSource != Links->query(First - 1).AtSource)
    transposeCandidates(AtSource);
  const plan::Result &Queries = *factor(AtSource, "query");
  RowSpan Positions = Steps->globalIds(Queries.Set);
  int64_t Padded = paddedNodes(AtSource), Width = Queries.Shape[0];
  int64_t Nodes =
      Model.dataset().Tables[Model.links()->endTable(AtSource)].Rows;
  for (int64_t Done = 0; Done < std::ssize(Positions); Done += Chunk) {
    int64_t Rows = std::min(Chunk, std::ssize(Positions) - Done);
    Model.device().product({.Left = Steps->addressOf(Queries.Buffer) +
                                    (Done * Width * sizeof(float)),
                            .Right = Candidates.address(),
                            .Result = Products.address(),
                            .Rows = Rows,
                            .K = Width,
                            .N = Padded});
    std::span<const float> All =
        viewOnHost(Model.device(), Products.address(), Rows * Padded, Scratch);
    for (int64_t Row = 0; Row < Rows; ++Row)
      visitScores(First + Positions[Done + Row],
                  All.subspan(Row * Padded, Nodes), Visit);
  }
}

void CandidateScorer::visitScores(size_t Position, std::span<const float> OfAll,
                                  const Visitor &Visit) {
  LinkQuery Query = Links->query(Position);
  std::optional<RowSpan> Rivals;
  if (RowColumn Some = Links->standInsFor(Query); Some.Data)
    gatherRows(OfAll, Rivals.emplace(spanOf(Some)), Ordered, 0.F);
  Visit(Links->positionAsAsked(Position),
        {OfAll[Links->ownNode(Query)], Rivals ? Ordered : OfAll, Rivals});
}

void CandidateScorer::visitLinks(int64_t Batch, const Visitor &Visit) {
  const plan::Result &Result = Steps->program().Results.front();
  std::span<const float> Scores = Steps->read(Result, Scratch);
  RowSpan Positions = Steps->globalIds(Result.Set);
  Ordered.resize(Scores.size());
  for (size_t Row = 0; Row < Scores.size(); ++Row)
    Ordered[Positions[Row]] = Scores[Row];
  LinkColumns Listed;
  Ops.prepare([&] { Listed = Links->list(Ops, {Batch}); });
  auto Size = static_cast<size_t>(Listed.Size.Most);
  size_t Position = Links->firstOf(Batch);
  RowSpan Nodes(Links->query(Position).AtSource ? Listed.Sources
                                                : Listed.Destinations,
                Size);
  for (size_t Own = 0, End = 1; Own < Size; Own = End++) {
    while (End < Size && Listed.Positives[End] == Listed.Positives[Own])
      ++End;
    size_t Count = End - Own - 1;
    Visit(Links->positionAsAsked(Position++),
          {Ordered[Own], std::span(Ordered).subspan(Own + 1, Count),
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
