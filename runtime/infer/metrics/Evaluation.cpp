#include "runtime/infer/metrics/Evaluation.h"

#include "runtime/abi/Means.h"
#include "runtime/infer/metrics/Metric.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

#include <array>
#include <cmath>

namespace gnnc {
namespace {

using data::Split;
using plan::ResultKind;

constexpr size_t SplitCount = 4;

/// Feeds two results, row by row, to one metric for each wanted split.
class Tracker {
public:
  Tracker(const plan::Program &Program, ResultKind FirstKind,
          ResultKind SecondKind, const std::string &Name)
      : First(findResult(Program, FirstKind, Name)),
        Second(findResult(Program, SecondKind, Name)) {
    if (!First || !Second)
      throw Error("the trainer is damaged: it cannot evaluate " + quote(Name));
  }

  void addBatch(const Runner &Evaluator, int64_t Batch) {
    SetId Set = std::max(First->Set, Second->Set);
    bool Divided = Set != plan::None && Evaluator.divides(Set);
    // A shared value may be a reduction over the batch, so each batch counts.
    if (Set != plan::None && !Divided && Batch > 0)
      return;
    const float *Left = Evaluator.read(*First, FirstScratch).data();
    const float *Right = Evaluator.read(*Second, SecondScratch).data();
    if (Set == plan::None) {
      for (const auto &Each : Metrics)
        if (Each)
          Each->add(Left, Right);
      HasRows[static_cast<size_t>(Split::Train)] = true;
      return;
    }
    int64_t LeftWidth = productOf(First->Shape),
            RightWidth = productOf(Second->Shape);
    bool Shares = Divided && !Evaluator.peers().isAlone();
    for (int32_t Row :
         Evaluator.labels(First->Set ? *First : *Second, Splits)) {
      if (!Shares) {
        add(static_cast<size_t>(Row), Left, Right);
      } else if (Metrics[Row]) {
        Own.push_back(static_cast<float>(Row));
        Own.insert(Own.end(), Left, Left + LeftWidth);
        Own.insert(Own.end(), Right, Right + RightWidth);
      }
      Left += First->Set == plan::None ? 0 : LeftWidth;
      Right += Second->Set == plan::None ? 0 : RightWidth;
    }
  }

  void addAllRanks(Ranks &Peers) {
    size_t LeftWidth = productOf(First->Shape),
           Width = 1 + LeftWidth + productOf(Second->Shape);
    // No rank holds the rows of all at once.
    constexpr size_t FloatsAtOnce = 1 << 18;
    size_t Piece = ((FloatsAtOnce / Width) + 1) * Width;
    size_t Longest = std::ranges::max(Peers.gatherOne(Own.size()));
    for (size_t Done = 0; Done < Longest; Done += Piece) {
      auto Rest = std::span(Own).subspan(std::min(Done, Own.size()));
      const std::vector<float> Rows =
          Peers.gather<float>(Rest.first(std::min(Piece, Rest.size())));
      for (size_t At = 0; At < Rows.size(); At += Width)
        add(static_cast<size_t>(Rows[At]), &Rows[At + 1],
            &Rows[At + 1 + LeftWidth]);
    }
  }

  const plan::Result *First, *Second;
  std::array<std::unique_ptr<Metric>, SplitCount> Metrics;
  std::array<bool, SplitCount> HasRows{};

private:
  void add(size_t OfSplit, const float *Left, const float *Right) {
    if (!Metrics[OfSplit])
      return;
    Metrics[OfSplit]->add(Left, Right);
    HasRows[OfSplit] = true;
  }

  std::vector<float> FirstScratch, SecondScratch;
  RowList Splits;
  /// For each row that other ranks lack: its split, and both results.
  std::vector<float> Own;
};

/// The losses' and then the metrics'. `Suffix` ends the names of their results.
std::vector<Tracker> makeTrackers(const Runner &Evaluator,
                                  std::span<const Split> Splits,
                                  const std::string &Suffix) {
  std::vector<Tracker> Trackers;
  for (size_t Loss = 0; Loss < Evaluator.plan().Losses.size(); ++Loss) {
    Tracker &Added = Trackers.emplace_back(
        Evaluator.program(), ResultKind::LossSum, ResultKind::LossWeight,
        std::to_string(Loss) + Suffix);
    for (Split Each : Splits)
      Added.Metrics[static_cast<size_t>(Each)] =
          Metric::create({.Function = std::string(plan::NamedLoss)}, 1, 1);
  }
  for (const plan::Metric &Described : Evaluator.plan().Metrics) {
    if (Described.Ranks)
      continue;
    Tracker &Added = Trackers.emplace_back(
        Evaluator.program(), ResultKind::MetricPrediction,
        ResultKind::MetricTarget, Described.Name + Suffix);
    for (Split Each : Splits)
      Added.Metrics[static_cast<size_t>(Each)] =
          Metric::create(Described, productOf(Added.First->Shape),
                         productOf(Added.Second->Shape));
  }
  return Trackers;
}

} // namespace

const plan::Result *findResult(const plan::Program &Program, ResultKind Kind,
                               std::string_view Name) {
  for (const plan::Result &Result : Program.Results)
    if (Result.Kind == Kind && (Name.empty() || Result.Name == Name))
      return &Result;
  return nullptr;
}

std::string prefixOf(Split Rows) {
  return std::array{"", "train_", "val_", "test_"}[static_cast<size_t>(Rows)];
}

void evaluate(Runner &Evaluator, std::span<const Split> Splits, Scores &Out) {
  // Where a loss reads other rows' labels, only test rows see those of test
  // rows.
  const std::string Suffix = plan::untestedName("");
  const bool HidesTest = std::ranges::any_of(
      Evaluator.program().Results,
      [&](const plan::Result &Each) { return Each.Name.ends_with(Suffix); });
  const auto SeesAll = [&](Split Each) {
    return Each == Split::Test || !HidesTest;
  };
  std::vector<Split> OfWhole, OfUntested;
  for (Split Each : Splits)
    (SeesAll(Each) ? OfWhole : OfUntested).push_back(Each);
  std::vector<Tracker> Whole = makeTrackers(Evaluator, OfWhole, ""), Untested;
  if (!OfUntested.empty())
    Untested = makeTrackers(Evaluator, OfUntested, Suffix);
  int64_t Batches = Evaluator.startPass(0);
  for (int64_t Batch = 0; Batch < Batches; ++Batch) {
    Evaluator.run(Batch, nullptr);
    for (std::vector<Tracker> *Trackers : {&Whole, &Untested})
      for (Tracker &Each : *Trackers)
        Each.addBatch(Evaluator, Batch);
  }
  for (std::vector<Tracker> *Trackers : {&Whole, &Untested})
    for (Tracker &Each : *Trackers)
      Each.addAllRanks(Evaluator.peers());

  size_t LossCount = Evaluator.plan().Losses.size();
  for (Split Each : Splits) {
    auto Index = static_cast<size_t>(Each);
    std::vector<Tracker> &Trackers = SeesAll(Each) ? Whole : Untested;
    double Loss = 0;
    bool HasLoss = false, HasTerm = false;
    for (size_t I = 0; I < LossCount; ++I) {
      const plan::Loss &Term = Evaluator.plan().Losses[I];
      bool HasRows = Trackers[I].HasRows[Index];
      HasLoss = HasLoss || HasRows;
      // A term whose set has no rows in the split is left out.
      if (Term.IsOff || (!HasRows && Term.Set != plan::None))
        continue;
      Loss += Trackers[I].Metrics[Index]->finish();
      HasTerm = HasTerm || HasRows;
    }
    if (HasLoss)
      Out.add(prefixOf(Each) + "loss", HasTerm ? Loss : NAN);
    for (size_t I = LossCount; I < Trackers.size(); ++I)
      if (Trackers[I].HasRows[Index] ||
          (HasLoss && Trackers[I].First->Set == plan::None))
        Out.add(prefixOf(Each) + Whole[I].First->Name,
                Trackers[I].Metrics[Index]->finish());
  }
}

} // namespace gnnc
