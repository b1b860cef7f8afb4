#include "runtime/train/Training.h"

#include "runtime/metrics/Evaluation.h"
#include "runtime/metrics/Metric.h"
#include "runtime/support/Error.h"
#include "runtime/train/Faults.h"

#include <cmath>

namespace gnnc {
namespace {

constexpr std::array HeldOut = {data::Split::Validation, data::Split::Test};
/// Checkpoints are at least this far apart, and take at most this share of the
/// time.
constexpr double CheckpointSeconds = 2, CheckpointShare = 0.02;

Runner &addTrainer(Session &Model, const Settings &Given) {
  Given.refuseSampling();
  checkBatchable(Model, Given.Batch);
  return Model.addRunner(trainProgram(Model), Coverage::Training, Given.Batch);
}

} // namespace

const plan::Program &trainProgram(const Session &Model) {
  if (Model.plan().Losses.empty())
    throw Error("the model has no loss, so it can only predict");
  return Model.programs().Train;
}

void checkBatchable(const Session &Model, BatchLimits Limits) {
  if (!Limits.any())
    return;
  std::vector<int> Tables = lossTables(Model.plan());
  if (Limits.Graphs > 0 && !Tables.empty() &&
      Model.dataset().Tables[Tables[0]].Kind != plan::TableKind::Graphs)
    throw Error("batches of the rows of " +
                quote(Model.dataset().Tables[Tables[0]].Name) +
                " need neighbour sampling, which is not supported yet; give "
                "--batch-size 0 for one step an epoch" +
                (Model.batchingObstacle().empty()
                     ? ", and add --batch-nodes N for batches of whole graphs"
                     : ""));
  if (!Model.batchingObstacle().empty())
    throw Error("cannot train on batches of graphs, because " +
                Model.batchingObstacle() +
                "; give --batch-size 0 and no budget for one step an epoch");
}

Training::Training(Session &Model, Settings Chosen)
    : Model(Model), Given(std::move(Chosen)),
      Trainer(addTrainer(Model, Given)) {
  if (Given.EvalEvery > 0)
    Evaluator = &Model.addRunner(Model.programs().Evaluate, Coverage::HeldOut,
                                 Given.Batch);
}

StateCopies Training::copies() const {
  StateCopies Copies = Updater::copiesFor(Given);
  Copies.Whole += Evaluator || Given.Monitor == "loss" ? 1 : 0;
  return Copies;
}

void Training::checkTrainingRows() const {
  std::vector<int> Tables = lossTables(Model.plan());
  auto HasTrainingRow = [&](int Table) {
    const Array<data::Split> &Splits = *Model.dataset().Tables[Table].Splits;
    return std::ranges::find(Splits, data::Split::Train) != Splits.end();
  };
  if (!Tables.empty() && (std::ranges::none_of(Tables, HasTrainingRow) ||
                          Trainer.startPass(0) == 0))
    throw Error(quote(Model.dataset().Tables[Tables[0]].Name) +
                " has no row in the split `train`, so there is nothing to "
                "learn from");
}

// On a whole graph a skipped step is a lost epoch, so the first scale is found
// beforehand.
void Training::chooseLossScale() {
  if (!usesLossScaling(Model.plan()) || Trainer.startPass(0) == 0)
    return;
  Model.state().setRandomKey(Model.options().Seed, 0);
  std::vector<float> Scratch;
  bool Found = searchLossScale(Model, [&] {
    Trainer.run(0, nullptr);
    return allFinite(viewOnHost(Model.device(), Model.state().gradients(),
                                Model.layout().LearnedFloats, Scratch));
  });
  if (!Found)
    throw Error("the first step's gradients are not finite at any loss scale." +
                explainNonFinite(Trainer, 0));
  State = Model.state().readTraining();
}

Scores Training::run(const RunOptions &Chosen) {
  Options = Chosen;
  Model.load(copies());
  checkTrainingRows();
  Updates.emplace(Model, Trainer, Given);
  chooseLossScale();
  Folder.emplace(Options.Folder, Model, Given);
  Display.emplace(Given.Epochs);

  for (int64_t Epoch = 1; Epoch <= Given.Epochs; ++Epoch) {
    Scores Line = trainEpoch(Epoch);
    if (Evaluator && (Epoch % Given.EvalEvery == 0 || Epoch == Given.Epochs))
      evaluate(*Evaluator, HeldOut, Line);
    Folder->log(Line);
    Display->epochDone(Line);
    if (review(Epoch, Line)) {
      Display->finish();
      note("stopping early: " + *Monitor + " has not improved since epoch " +
           std::to_string(BestEpoch));
      break;
    }
    checkpointNowAndThen();
  }
  Display->finish();
  save(Model.state().weights());
  return BestLine;
}

Scores Training::trainEpoch(int64_t Epoch) {
  Stopwatch Watch;
  double RateFactor = Given.Rates.factorAt(Epoch - 1, Given.Epochs);
  State.RateFactor = static_cast<float>(RateFactor);
  State.LossTotal = 0;
  Model.state().writeTraining(State);
  int64_t Batches = Trainer.startPass(Epoch - 1);
  for (int64_t Batch = 0; Batch < Batches; ++Batch) {
    if (Options.Interrupted && *Options.Interrupted)
      stopAtInterrupt(Epoch);
    Model.state().setRandomKey(Model.options().Seed, State.Batches + Batch);
    Trainer.run(Batch, &Updates->after(Batch, Batches));
    Display->batchDone(Batch + 1, Batches);
  }
  TrainingState After = Model.state().readTraining();
  if (After.Stopped != Fault::None)
    stopAtFault(Epoch, After);

  Scores Line;
  Line.add("epoch", static_cast<double>(Epoch));
  Line.add("loss", After.LossTotal / static_cast<double>(Batches));
  Line.add("train_seconds", Watch.seconds());
  Line.add("lr", Given.Rate.Default * RateFactor);
  if (usesLossScaling(Model.plan())) {
    Line.add("loss_scale", After.LossScale);
    Line.add("skipped_steps",
             static_cast<double>(After.Skipped - State.Skipped));
  }
  State = After;
  return Line;
}

void Training::chooseMonitor(const Scores &Line) {
  const std::vector<plan::Metric> &Metrics = Model.plan().Metrics;
  std::vector<std::string> Wanted = {Given.Monitor, "val_loss"};
  if (!Metrics.empty())
    Wanted.insert(Wanted.begin() + 1, "val_" + Metrics[0].Name);
  auto Found = std::ranges::find_if(Wanted, [&](const std::string &Key) {
    return !std::isnan(Line.find(Key).value_or(NAN));
  });
  Monitor = Found == Wanted.end() ? "" : *Found;
  for (const plan::Metric &Metric : Metrics)
    if (*Monitor == "val_" + Metric.Name)
      HigherIsBetter = isHigherBetter(Metric);

  bool Needed =
      Given.Patience > 0 || Given.Rates.Kind == Schedule::Form::Plateau;
  if (!Given.Monitor.empty() && *Monitor != Given.Monitor) {
    Display->finish();
    warn(Given.Monitor + " has no value, so the best epoch is " +
         (Monitor->empty() ? "the last" : "picked by " + *Monitor));
  } else if (Needed && Monitor->empty()) {
    Display->finish();
    warn("patience and the plateau schedule do nothing without validation; "
         "give --monitor train_loss to use the training loss");
  }
}

bool Training::review(int64_t Epoch, const Scores &Line) {
  if (!Monitor && (!Evaluator || Given.Monitor == "loss" ||
                   Epoch == std::min(Given.EvalEvery, Given.Epochs)))
    chooseMonitor(Line);
  if (BestEpoch == 0)
    BestLine = Line;
  std::optional<double> Value = Line.find(Monitor.value_or(""));
  if (!Value)
    return false;

  double Best = *BestLine.find(*Monitor);
  bool Improved =
      BestEpoch == 0 || (HigherIsBetter ? *Value > Best : *Value < Best);
  Given.Rates.observe(Improved, Epoch - std::exchange(ReviewedEpoch, Epoch));
  if (!Improved)
    return Given.Patience > 0 && Epoch - BestEpoch >= Given.Patience;
  size_t Bytes = Model.state().weightBytes();
  if (BestEpoch == 0)
    BestWeights = DeviceBuffer(Model.device(), Bytes, "the best weights");
  Model.device().copy(BestWeights.address(), Model.state().weights(), Bytes);
  BestEpoch = Epoch;
  BestLine = Line;
  return false;
}

void Training::save(Address Last) {
  if (BestEpoch == 0 || BestEpoch != SavedBestEpoch)
    Folder->saveBest(BestEpoch == 0 ? Last : BestWeights.address());
  SavedBestEpoch = BestEpoch;
  Folder->saveLast(Last);
}

void Training::checkpointNowAndThen() {
  if (SinceSaved.seconds() <
      std::max(CheckpointSeconds, SaveSeconds / CheckpointShare))
    return;
  Stopwatch Watch;
  save(Model.state().weights());
  SaveSeconds = Watch.seconds();
  SinceSaved = {};
}

void Training::stopAtFault(int64_t Epoch, const TrainingState &After) {
  Display->finish();
  // A batch with a bad gradient had a finite loss, so it was counted.
  int64_t Step = After.Batches - (After.Stopped == Fault::Gradient ? 1 : 0);
  int64_t Batch = Step - State.Batches;
  std::string Message =
      std::string(After.Stopped == Fault::Loss ? "the loss" : "a gradient") +
      " is NaN or infinite in epoch " + std::to_string(Epoch) + ", step " +
      std::to_string(Batch + 1) + ", so training stopped.";
  if (After.Batches > 0) {
    save(Updates->goodWeights());
    Message += " " + Folder->path().string() + " holds the last good weights.";
  }
  if (!Options.DebugNan && !usesLossScaling(Model.plan()))
    throw Error(Message + "\nRun again with --debug-nan to find the source "
                          "line; a lower --lr or --clip-norm often helps.");

  // The device has changed no weight since the fault, so it can be repeated.
  // A bad gradient shows only at the end of its sum.
  int64_t First = After.Stopped == Fault::Gradient
                      ? Batch - (Batch % Given.Accumulate)
                      : Batch;
  std::string Why;
  for (; First <= Batch && Why.empty(); ++First) {
    Model.state().setRandomKey(Model.options().Seed, State.Batches + First);
    Why = explainNonFinite(Trainer, First);
  }
  throw Error(Message + Why);
}

void Training::stopAtInterrupt(int64_t Epoch) {
  Display->finish();
  save(Model.state().weights());
  throw Error("interrupted in epoch " + std::to_string(Epoch) + "; " +
              Folder->path().string() + " holds the weights so far");
}

} // namespace gnnc
