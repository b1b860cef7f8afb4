#include "runtime/infer/evaluate/Evaluator.h"

#include "runtime/infer/metrics/Evaluation.h"

namespace gnnc {

Evaluator::Evaluator(Session &Model, const Batching &Wanted, Coverage Rows)
    : Model(Model), Splits{data::Split::Validation, data::Split::Test} {
  if (Rows == Coverage::Everything)
    Splits.insert(Splits.begin(), data::Split::Train);
  if (!Model.program(plan::Role::Evaluate).Results.empty())
    Main = &addRunner(Model, Wanted, {plan::Role::Evaluate, Rows});
  for (const plan::Metric &Metric : Model.plan().Metrics)
    if (Metric.Ranks)
      ByCandidates.try_emplace(Metric.Candidates, Model, Wanted,
                               Metric.Candidates);
  if (!ByCandidates.empty())
    noteIfExact(Wanted, "ranking");
}

size_t Evaluator::bytes() {
  size_t Bytes = 0;
  for (auto &Each : ByCandidates)
    Bytes += Each.second.scorer().bytes();
  return Bytes;
}

void Evaluator::load() {
  for (auto &Each : ByCandidates)
    Each.second.scorer().load();
}

void Evaluator::run(Scores &Out) {
  size_t First = Out.Entries.size();
  if (Main)
    evaluate(*Main, Splits, Out);
  // Training edges carry the messages, so their ranks would say nothing.
  for (auto &Each : ByCandidates)
    Each.second.evaluate(std::span(Splits).last(2), Out);
  // Cards of different kinds round differently, and ranks must stop together.
  for (Scores::Entry &Each : std::span(Out.Entries).subspan(First))
    Each.Value = Model.peers().gatherOne(Each.Value).front();
}

} // namespace gnnc
