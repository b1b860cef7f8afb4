#include "runtime/infer/evaluate/CandidateScorer.h"

#include "runtime/infer/metrics/Evaluation.h"

#include <numeric>

namespace gnnc {

static plan::Mode modeOf(const Session &Model, const Batching &Wanted) {
  return Wanted.Time.empty() && !Model.dataset().Part ? plan::Mode::Whole
                                                      : plan::Mode::Sampled;
}

CandidateScorer::CandidateScorer(Session &Model, const Batching &Wanted,
                                 int64_t Sampled, bool AtSource,
                                 bool AtDestination)
    : Model(Model),
      Factors(Model.program(plan::Role::Factors, modeOf(Model, Wanted))),
      Products(Model.program(plan::Role::Products, modeOf(Model, Wanted))),
      Factored(Sampled == 0),
      Multiplier(Model.plan(), Products, Model.device()) {
  constexpr int64_t MostQueries = 1024;
  bool BySamples = modeOf(Model, Wanted) == plan::Mode::Sampled;
  for (bool Source : {false, true}) {
    if (!(Source ? AtSource : AtDestination))
      continue;
    const data::Table &Table =
        Model.skeleton().dataset().Tables[Model.links()->endTable(Source)];
    Factored = Factored && factor(Source, "query") && Table.GraphTable < 0;
    MostNodes = std::max(MostNodes, Table.Rows);
  }
  int64_t Most = std::max(LinksAtOnce, 1 + (Sampled > 0 ? Sampled : MostNodes));
  if (Factored) {
    Chunk = Products.Results[0].Shape[0];
    Most = BySamples ? LinksAtOnce : MostQueries;
  }
  Links = std::make_shared<CandidateLinks>(Model, Sampled, Most, !Factored,
                                           BySamples);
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

size_t CandidateScorer::bytes() const {
  return Factored ? paddedSize((MostNodes + Factors.Results[0].Shape[0]) *
                               Chunk * sizeof(float)) +
                        paddedSize(1)
                  : 0;
}

void CandidateScorer::load() {
  if (!Factored)
    return;
  Columns = DeviceBuffer(Model.device(),
                         Factors.Results[0].Shape[0] * Chunk * sizeof(float),
                         "ranking");
  Scores = DeviceBuffer(Model.device(), MostNodes * Chunk * sizeof(float),
                        "ranking");
}

void CandidateScorer::multiply(const plan::Result &Candidates,
                               std::span<const float> Queries) {
  int64_t Width = Candidates.Shape[0];
  Transposed.assign(Width * Chunk, 0);
  for (int64_t I = 0; I < std::ssize(Queries); ++I)
    Transposed[(I % Width * Chunk) + (I / Width)] = Queries[I];
  Model.device().upload(Columns.address(), Transposed.data(), Columns.size());
  PerBuffer<Address> Given;
  for (const plan::Buffer &Each : Products.Buffers)
    Given.push_back(Each.Kind == plan::BufferKind::Field
                        ? Steps->addressOf(Candidates.Buffer)
                    : Each.Kind == plan::BufferKind::Parameter
                        ? Columns.address()
                        : 0);
  Given[Products.Results[0].Buffer] = Scores.address();
  Multiplier.run(Given, PerSet<int64_t>(Model.plan().Sets.size(),
                                        Steps->sizes().Rows[Candidates.Set]));
}

void CandidateScorer::visitProducts(int64_t Batch, const Visitor &Visit) {
  // The scores of this many queries are put in order in one pass.
  const int64_t Together = std::gcd(Chunk, 16);
  size_t First = Links->firstOf(Batch);
  bool AtSource = Links->query(First).AtSource;
  const plan::Result &Queries = *factor(AtSource, "query"),
                     &Candidates = *factor(AtSource, "candidates");
  RowSpan Positions = Steps->labels(Queries, PositionScratch),
          Nodes = Steps->labels(Candidates, NodeScratch);
  std::span<const float> Rows = Steps->read(Queries, QueryScratch);
  int64_t Width = Queries.Shape[0],
          All = Model.skeleton()
                    .dataset()
                    .Tables[Model.links()->endTable(AtSource)]
                    .Rows;
  std::vector<float> ByQuery(Together * All);
  std::span<const float> ByNode;
  for (int64_t Row = 0; Row < std::ssize(Positions); ++Row) {
    if (Row % Chunk == 0) {
      multiply(
          Candidates,
          Rows.subspan(Row * Width,
                       std::min(Chunk, std::ssize(Positions) - Row) * Width));
      ByNode = viewOnHost(Model.device(), Scores.address(),
                          Nodes.size() * Chunk, Scratch);
    }
    for (int64_t Node = 0; Row % Together == 0 && Node < std::ssize(Nodes);
         ++Node)
      for (int64_t I = 0; I < Together; ++I)
        ByQuery[(I * All) + Nodes[Node]] =
            ByNode[(Node * Chunk) + (Row % Chunk) + I];
    visitScores(First + Positions[Row],
                std::span(ByQuery).subspan(Row % Together * All, All), Visit);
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
  std::span<const float> Values = Steps->read(Result, Scratch);
  RowSpan Positions = Steps->labels(Result, PositionScratch);
  Ordered.resize(Values.size());
  for (size_t Row = 0; Row < Values.size(); ++Row)
    Ordered[Positions[Row]] = Values[Row];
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
      if (Links->isEmpty(Batch))
        continue;
      Factored ? visitProducts(Batch, Visit) : visitLinks(Batch, Visit);
    }
  } catch (...) {
    // This waits for the threads that read the caller's queries.
    Steps->startPass(0);
    throw;
  }
}

} // namespace gnnc
