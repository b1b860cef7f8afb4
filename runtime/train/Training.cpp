#include "runtime/train/Training.h"

#include "runtime/data/Totals.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"
#include "runtime/train/Faults.h"
#include "runtime/train/TracedWork.h"
#include "runtime/train/placement/Checks.h"

namespace gnnc {

/// An epoch ends with a checkpoint, unless one was made this recently or they
/// would take more than this share of the time.
static constexpr double CheckpointSeconds = 1, CheckpointShare = 0.05;
static constexpr int64_t StepsToTrace = 20;
/// Epochs of one step are queued ahead for about a tenth of a second of a large
/// GPU, so that the log and signals are not kept waiting.
static constexpr double QueuedOperations = 1e12, MostQueuedEpochs = 63;

static Runner &addTrainer(Session &Model, const Settings &Given) {
  Model.workspace().Asked = Given.Places.of(Model.peers().Self.Rank).Tasks;
  return addRunner(Model, Given.Batch, {plan::Role::Train, Coverage::Training});
}

Training::Training(Session &Model, Settings Chosen)
    : Model(Model), Given(std::move(Chosen)),
      Shares(Model.workspace(), Given.Balance, Given.Places.Shares),
      Trainer(addTrainer(Model, Given)), Updates(Model, Trainer, Given),
      Display(Given.Epochs, /*Shows=*/Model.peers().leads()) {
  checkPlaces(Given.Places, Trainer);
  Shares.check(Trainer);
  if (Given.EvalEvery > 0)
    Evaluation.emplace(Model, Given.Batch, Coverage::HeldOut);
}

StateCopies Training::copies() {
  StateCopies Copies = Updates.copies();
  Copies.Whole += keepsBest() ? 1 : 0;
  Copies.OtherBytes += Evaluation ? Evaluation->bytes() : 0;
  return Copies;
}

StepGraph Training::graph() {
  size_t WeightBytes = Model.layout().LearnedFloats * sizeof(float);
  size_t DataBytes = 0;
  for (BufferId Id : Trainer.program().Inputs)
    if (const plan::Buffer &Buffer = Trainer.program().Buffers[Id];
        !Trainer.divides(rowSetOf(Model.plan(), Buffer)))
      DataBytes += bufferBytes(Model.plan(), Buffer, Trainer.capacity());
  // The gradient is read twice, and the weights and moments read and written.
  return {Trainer, DataBytes + WeightBytes,
          std::max<size_t>(2 * Updates.copies().Learned * WeightBytes, 1)};
}

std::vector<SavedBuffer> Training::savedBuffers() {
  return {
      {"", Model.state().weights(), true},
      {"gnnc.first_moment.", Updates.firstMoments(), false},
      {"gnnc.second_moment.", Updates.secondMoments(), false},
      {"gnnc.average.", Updates.average().values(), false},
      {"gnnc.best.", State.Best.Epoch > 0 ? BestWeights.address() : 0, true}};
}

void Training::checkTrainingRows() const {
  std::vector<int> Tables = lossTables(Model.plan());
  auto HasTrainingRow = [&](int Table) {
    const data::Table &Rows = Model.dataset().Tables[Table];
    return data::countValue(Model.dataset(), Rows, Rows.Splits->span(),
                            data::Split::Train) > 0;
  };
  if (!Tables.empty() && (std::ranges::none_of(Tables, HasTrainingRow) ||
                          Trainer.startPass(0) == 0))
    throw Error(quote(Model.dataset().Tables[Tables[0]].Name) +
                " has no row in the split `train`, so there is nothing to "
                "learn from");
}

// A weight that is drawn anew in each step may yet come up in a later epoch.
void Training::checkWeight() {
  const TrainingState &Now = State.OnDevice;
  const plan::Program &Program = Trainer.program();
  bool MayChange = std::ranges::any_of(Program.Results, [&](const auto &Each) {
    return Each.Kind == plan::ResultKind::LossWeight &&
           Program.Buffers[Each.Buffer].Kind != plan::BufferKind::Invariant;
  });
  if (Now.Weightless < Now.Batches || (MayChange && State.Epoch < Given.Epochs))
    return;
  Display.finish();
  Model.peers().waitForAll();
  const bool CrossesRows = std::ranges::any_of(
      Model.plan().Declared.Tables, [](const plan::Table &Each) {
        return std::ranges::any_of(Each.Fields, &plan::Field::CrossesRows);
      });
  throw Error("no row in the split `train` has both a label and a weight other "
              "than 0, so the loss is undefined and nothing was learned" +
              std::string(CrossesRows ? "; a row does not count if its loss "
                                        "reads the label of a held-out row"
                                      : ""));
}

// On a whole graph a skipped step is a lost epoch, so the first scale is found
// beforehand.
void Training::chooseLossScale() {
  if (!usesLossScaling(Model.plan()) || Trainer.startPass(0) == 0)
    return;
  Model.state().setStep(Model.options().Seed, 0, State.Epoch);
  std::vector<float> Scratch;
  bool Found = searchLossScale(Model, [&] {
    Trainer.run(0, nullptr);
    return allFinite(Model,
                     viewOnHost(Model.device(), Model.state().gradients(),
                                Model.layout().LearnedFloats, Scratch));
  });
  if (!Found)
    throw Error("the first step's gradients are not finite at any loss scale." +
                explainNonFinite(Trainer, 0));
  State.OnDevice = Model.state().readTraining();
}

void Training::resume(const Checkpoint &From) {
  State = From.stateFor(Model, State);
  // Evaluation may have been turned on.
  State.Best.Chosen &= !State.Best.Monitor.empty();
  Given.Rates.Stalled = State.Stalled;
  Given.Rates.Cuts = State.Cuts;
  if (State.Best.Epoch > 0 && BestWeights.address() == 0)
    BestWeights = Model.state().newFlat(true, "the best weights");
  for (const SavedBuffer &Each : savedBuffers())
    From.restore(Model, Each);
  Model.device().copy(Updates.goodWeights(), Model.state().weights(),
                      Model.state().weightBytes());
  Model.state().writeTraining(State.OnDevice);
  SavedStep = State.OnDevice.Batches;
  note("resuming after " + std::to_string(State.Epoch - 1) + " epochs and " +
       std::to_string(State.Batch) + " steps");
}

void Training::load() {
  State.Outline = Model.plan().Outline;
  State.Precision = Model.plan().Precision;
  State.Tables = fingerprintTables(Model);
  State.Settings = Given.Spelled;
  State.Seed = Model.options().Seed;
  if (Options.Resumed)
    Options.Resumed->checkRun(Model, State);
  Trainer.KeepsInputs = Options.DebugNan;
  Model.load(copies());
  checkObeyed(Given.Places, Trainer, Model.workspace().Placed);
  Updates.load();
  if (Evaluation)
    Evaluation->load();
  // The CPU gains nothing. Graphs that a budget cuts may not stay one batch.
  if (!Model.device().isHost() && !Given.Batch.Budget.any()) {
    double Cost = std::ranges::max(Model.peers().gatherOne(
        costOf(Model.plan(), Trainer.program(), Trainer.capacity())));
    MostQueued = static_cast<int64_t>(
        std::min(QueuedOperations / Cost, MostQueuedEpochs));
  }
  EpochEnds =
      DeviceBuffer(Model.device(), (MostQueued + 1) * sizeof(TrainingState),
                   "the training state");
  if (keepsBest())
    BestWeights = Model.state().newFlat(true, "the best weights");
  if (Given.Epochs > 0)
    checkTrainingRows();
  if (Options.Resumed)
    resume(*Options.Resumed);
  requireSameStart(Model, State.OnDevice.Batches);
  startBalancing();
  if (!Options.Resumed)
    chooseLossScale();
}

void Training::startBalancing() {
  const StepGraph Graph = graph();
  std::set<std::string> Collectives;
  for (const StepNode &Node : Graph.nodes())
    if (Node.Resource == "network" && Node.Id != "fetch")
      Collectives.insert(Node.Id);
  Shares.start(Trainer, State.OnDevice.Batches,
               Options.Resumed ? Options.Origin.Folder / run_files::Shares : "",
               std::move(Collectives));
}

void Training::openFolder() {
  if (Options.WhenReady)
    Options.WhenReady();
  std::filesystem::path &Path = Options.Origin.Folder;
  if (Path.empty()) {
    Path = RunFolder::claimFreshPath();
    CommandFiles Files;
    RunFolder::listFiles(Path, Files);
    Files.writes(Options.TraceFile, "--trace");
    note("the run goes to " + Path.string());
  }
  createFolder(Path);
  // A trace that cannot be written is refused before any work is done.
  if (Trainer.Timing && !std::filesystem::is_fifo(Options.TraceFile))
    const AtomicFile Trial(Options.TraceFile);
  Folder.emplace(Options.Origin, Model, Given,
                 Options.Resumed ? &State : nullptr);
  Folder->saveStep(formatAsJson(graph()));
  Shares.openLog(Folder->pathOf(run_files::Shares));
}

Scores Training::run(const RunOptions &Chosen) {
  Options = Chosen;
  Model.peers().waitForAll();
  TraceStart = secondsNow();
  load();
  Timed.Spans.push_back({"load", TraceStart, secondsNow()});
  Trainer.Timing = Options.TraceFile.empty() ? nullptr : &Timed;
  if (Model.peers().leads())
    openFolder();
  Saves.emplace(Model, Given, Folder ? &*Folder : nullptr);
  Poll.emplace(Model.peers(), *Options.Signals);
  Display.startAfter(State.Epoch - 1);

  while (State.Epoch <= Given.Epochs &&
         !State.Best.isOutOfPatience(Given.Patience)) {
    Scores Line = trainEpoch();
    if (Evaluation &&
        (State.Epoch % Given.EvalEvery == 0 || State.Epoch == Given.Epochs)) {
      // These are the random numbers of `eval`, which then repeats the line.
      Model.state().setStep(0, 0, State.Epoch);
      Updates.average().standIn([&] { Evaluation->run(Line); });
    }
    checkInputsOfAllRanks();
    State.Log += Line.toJson() + "\n";
    if (Folder)
      Folder->log(Line.toJson() + "\n");
    Display.epochDone(Line);
    checkWeight();
    review(Line);
    ++State.Epoch;
    // Until a second step, nothing shows that the first did not diverge.
    bool MaySave =
        !Folder || !Folder->holdsOlderRun() || State.OnDevice.Updates > 1;
    if (Finished.empty() && State.Epoch <= Given.Epochs &&
        Saves->leaderSays(
            MaySave &&
            SinceSaved.seconds() >=
                std::max(CheckpointSeconds, SaveSeconds / CheckpointShare)))
      saveCheckpoint();
  }
  Display.finish();
  if (State.Best.isOutOfPatience(Given.Patience))
    note("stopping early: " + State.Best.Monitor +
         " has not improved since epoch " + std::to_string(State.Best.Epoch));
  saveCheckpoint();
  finishTrace();
  return State.Best.Line;
}

// The host has nothing to decide after an epoch that is not evaluated, unless
// it monitors the training loss. The first that a process runs goes alone,
// since it also times and records the steps.
int64_t Training::epochsToQueue(int64_t Batches) const {
  if (SecondsOfEach == 0 || Batches > 1 || Trainer.Timing || Shares.moves() ||
      Given.CheckpointEvery > 0 || State.Best.Monitor == "loss" ||
      Given.Monitor == "loss")
    return 0;
  int64_t Last = std::min(Given.Epochs, State.Epoch + MostQueued);
  if (Evaluation)
    Last = std::min(Last,
                    divideUp(State.Epoch, Given.EvalEvery) * Given.EvalEvery);
  return Last - State.Epoch;
}

void Training::queueEpochs(int64_t Count) {
  Device &Target = Model.device();
  Address Live = Model.state().training();
  for (int64_t Done = 0; Done <= Count; ++Done) {
    Target.copy(EpochEnds.address() + (Done * sizeof(TrainingState)), Live,
                sizeof(TrainingState));
    if (Done == Count)
      return;
    int64_t Epoch = State.Epoch + Done;
    TrainingState Fresh{.RateFactor = static_cast<float>(
                            Given.Rates.factorAt(Epoch, Given.Epochs))};
    Target.upload(Live + offsetof(TrainingState, RateFactor), &Fresh.RateFactor,
                  sizeof(float));
    Target.zero(Live + offsetof(TrainingState, LatelyWeightless),
                sizeof(int64_t));
    Target.zero(Live + offsetof(TrainingState, LossTotal), sizeof(double));
    Model.state().setStep(Model.options().Seed, EarlierSteps + Done + 1,
                          Epoch + 1);
    Trainer.startPass(Epoch);
    Trainer.run(0, &Updates.after(0, 1));
  }
}

Scores Training::trainEpoch() {
  int64_t Batches = 1;
  double EarlierSeconds = State.Batch == 0 ? 0 : State.Seconds;
  if (State.Batch == 0) {
    State.Seconds = 0;
    State.SkippedBefore = State.OnDevice.Skipped;
  }
  EarlierSteps = State.OnDevice.Batches - State.Batch;
  if (Finished.empty())
    Batches = runEpochs();
  TrainingState After = Finished.front();
  Finished.pop_front();
  if (After.Stopped != Fault::None)
    stopAtFault(After);
  State.Seconds += SecondsOfEach;
  State.OnDevice = After;
  State.Batch = 0;
  return describeEpoch(Batches, State.Seconds - EarlierSeconds);
}

int64_t Training::runEpochs() {
  SinceCounted = {};
  Trainer.Seconds = {};
  State.OnDevice.RateFactor =
      static_cast<float>(Given.Rates.factorAt(State.Epoch - 1, Given.Epochs));
  if (State.Batch == 0) {
    State.OnDevice.LossTotal = 0;
    State.OnDevice.LatelyWeightless = 0;
  }
  Model.state().writeTraining(State.OnDevice);
  Shares.startPass(EarlierSteps);
  int64_t Batches = Trainer.startPass(State.Epoch - 1);
  for (; State.Batch < Batches; ++State.Batch) {
    if (State.Batch % Given.Accumulate == 0)
      actOnRequests(EarlierSteps + State.Batch);
    Model.state().setStep(Model.options().Seed, EarlierSteps + State.Batch,
                          State.Epoch);
    const StageSeconds Before = Trainer.Seconds;
    Shares.step(EarlierSteps + State.Batch, [this, Batches] {
      Trainer.run(State.Batch, &Updates.after(State.Batch, Batches));
    });
    if (Trainer.Timing)
      noteTracedStep(Before);
    Display.batchDone(State.Batch + 1, Batches);
  }
  int64_t More = epochsToQueue(Batches);
  queueEpochs(More);
  std::vector<TrainingState> Scratch;
  std::ranges::copy(
      viewOnHost(Model.device(), EpochEnds.address(), More + 1, Scratch),
      std::back_inserter(Finished));
  auto Epochs = static_cast<double>(More + 1);
  SecondsOfEach = SinceCounted.seconds() / Epochs;
  for (double *Stage : {&Trainer.Seconds.Sample, &Trainer.Seconds.Gather,
                        &Trainer.Seconds.Copy, &Trainer.Seconds.Wait})
    *Stage /= Epochs;
  return Batches;
}

/// Over all ranks. A pass that exchanges halos has one step.
static int64_t remoteBytesOfPass(const Runner &Trainer) {
  const std::vector<plan::Step> &Steps = Trainer.program().Steps;
  int64_t Bytes = Trainer.Seconds.FetchedBytes;
  for (size_t Step = 0; Step < Steps.size(); ++Step)
    if (!Steps[Step].Once && Trainer.exchanges(Step))
      Bytes += static_cast<int64_t>(Trainer.sentBytes(Step));
  return Trainer.dataset().Peers->total(Bytes);
}

Scores Training::describeEpoch(int64_t Batches, double Seconds) {
  const TrainingState &After = State.OnDevice;
  const StageSeconds &Stages = Trainer.Seconds;
  Scores Line;
  Line.add("epoch", static_cast<double>(State.Epoch));
  // With no batch that had weight, this is 0 / 0.
  Line.add("loss", After.LossTotal /
                       static_cast<double>(Batches - After.LatelyWeightless));
  Line.add("train_seconds", State.Seconds);
  Line.add("steps", static_cast<double>(Batches));
  Line.add("sample_seconds", Stages.Sample);
  Line.add("gather_seconds", Stages.Gather);
  Line.add("copy_seconds", Stages.Copy);
  Line.add("compute_seconds", Seconds - Stages.Copy - Stages.Wait);
  Line.add("wait_seconds", Stages.Wait);
  if (Model.dataset().Part)
    Line.add("remote_bytes", static_cast<double>(remoteBytesOfPass(Trainer)));
  Line.add("device_bytes", static_cast<double>(Model.device().HeldBytes));
  Line.add("peak_host_bytes", static_cast<double>(Model.notePeakHostBytes()));
  Line.add("lr", Given.Rate.Default *
                     Given.Rates.factorAt(State.Epoch - 1, Given.Epochs));
  if (usesLossScaling(Model.plan())) {
    Line.add("loss_scale", After.LossScale);
    Line.add("skipped_steps",
             static_cast<double>(After.Skipped - State.SkippedBefore));
  }
  return Line;
}

void Training::actOnRequests(int64_t Step) {
  RequestPoll::Answer Asked = Poll->next();
  int64_t Every = Given.CheckpointEvery;
  if (!Asked.Stop && !Asked.Save &&
      (Every == 0 || Step / Every == SavedStep / Every))
    return;
  TrainingState Now = Model.state().readTraining();
  if (Now.Stopped != Fault::None)
    stopAtFault(Now);
  SavedStep = Step;
  State.OnDevice = Now;
  State.Seconds += SinceCounted.seconds();
  checkInputsOfAllRanks();
  saveCheckpoint();
  SinceCounted = {};
  if (!Asked.Stop)
    return;
  Display.finish();
  Model.peers().waitForAll();
  throw Error("interrupted in epoch " + std::to_string(State.Epoch) + "; " +
              Options.Origin.Folder.string() +
              " holds the weights so far, and --resume goes on from there");
}

// Another machine may have its own copy of the data.
void Training::checkInputsOfAllRanks() {
  checkInputs();
  Model.peers().waitForAll();
}

void Training::noteTracedStep(const StageSeconds &Before) {
  const StageSeconds &After = Trainer.Seconds;
  if (Trainer.feeder())
    Traced.Rows += static_cast<double>(Trainer.feeder()->ownRows());
  Traced.FetchedBytes +=
      static_cast<double>(After.FetchedBytes - Before.FetchedBytes);
  Traced.FetchRounds +=
      static_cast<double>(After.FetchRounds - Before.FetchRounds);
  if (++TracedSteps == StepsToTrace)
    finishTrace();
}

void Training::finishTrace() {
  if (!std::exchange(Trainer.Timing, nullptr))
    return;
  StepGraph Graph = graph();
  for (double *Total :
       {&Traced.Rows, &Traced.FetchedBytes, &Traced.FetchRounds})
    *Total /= static_cast<double>(std::max<int64_t>(TracedSteps, 1));
  Traced.Threads = Model.device().isHost() ? Model.options().Threads : 0;
  Traced.Placed = Model.describePlacement();
  Traced.Work = describeWork(Model, Given);
  writeTrace(Options.TraceFile, Graph, Timed, Traced, TraceStart,
             Model.peers());
  Graph.addTimes(Timed);
  if (Folder)
    Folder->saveStep(formatAsJson(Graph));
}

void Training::review(const Scores &Line) {
  BestEpoch &Best = State.Best;
  bool CouldHaveIt = !Evaluation || Given.Monitor == "loss" ||
                     State.Epoch % Given.EvalEvery == 0 ||
                     State.Epoch == Given.Epochs;
  if (!Best.Chosen && CouldHaveIt) {
    if (std::string Warning = Best.chooseMonitor(Model.plan(), Given, Line);
        !Warning.empty()) {
      Display.finish();
      warn(Warning);
    }
  }
  if (Best.review(State.Epoch, Line, Given.Rates))
    Updates.average().standIn([this] {
      Model.device().copy(BestWeights.address(), Model.state().weights(),
                          Model.state().weightBytes());
    });
  State.Stalled = Given.Rates.Stalled;
  State.Cuts = Given.Rates.Cuts;
}

int64_t Training::latestEpoch() const {
  return std::max<int64_t>(State.Epoch - (State.Batch == 0 ? 1 : 0), 1);
}

void Training::saveWeights(Address Last) {
  if (State.Best.Epoch == 0)
    Saves->saveBest(Last, latestEpoch());
  else if (State.Best.Epoch != SavedBestEpoch)
    Saves->saveBest(BestWeights.address(), State.Best.Epoch);
  SavedBestEpoch = State.Best.Epoch;
  Saves->saveLast(Last, latestEpoch());
}

void Training::saveCheckpoint() {
  Stopwatch Watch;
  Shares.syncLog();
  Saves->saveCheckpoint(State, savedBuffers(), latestEpoch());
  Updates.average().standIn([this] { saveWeights(Model.state().weights()); });
  if (Folder)
    Folder->replaceOlderRun();
  SaveSeconds = Watch.seconds();
  SinceSaved = {};
}

void Training::stopAtFault(const TrainingState &After) {
  Display.finish();
  // A batch with a bad gradient had a finite loss, so it was counted.
  int64_t Step = After.Batches - (After.Stopped == Fault::Gradient ? 1 : 0);
  int64_t Batch = Step - EarlierSteps;
  // The device has changed no weight since the fault, so it can be repeated.
  Trainer.startPass(State.Epoch - 1);
  if (After.Stopped == Fault::Requirement) {
    Model.state().setStep(Model.options().Seed, Step, State.Epoch);
    Trainer.run(Batch, nullptr);
  }
  std::string Message =
      std::string(After.Stopped == Fault::Loss ? "the loss" : "a gradient") +
      " is NaN or infinite in epoch " + std::to_string(State.Epoch) +
      ", step " + std::to_string(Batch + 1) + ", so training stopped.";
  if (Saves->leaderSays(Folder && Folder->holdsOlderRun())) {
    Message += " " + Options.Origin.Folder.string() +
               " still holds the run that it had.";
  } else if (After.Batches > 0) {
    saveWeights(Updates.goodWeights());
    Message +=
        " " + Options.Origin.Folder.string() + " holds the last good weights.";
  }
  Model.peers().waitForAll();
  if (!Options.DebugNan && !usesLossScaling(Model.plan()))
    throw Error(Message + "\nRun again with --debug-nan to find the source "
                          "line; a lower --lr or --clip-norm often helps.");

  // A bad gradient shows only at the end of its sum.
  int64_t First = After.Stopped == Fault::Gradient
                      ? Batch - (Batch % Given.Accumulate)
                      : Batch;
  std::string Why;
  Trainer.Timing = nullptr;
  for (; First <= Batch && Why.empty(); ++First) {
    Model.state().setStep(Model.options().Seed, EarlierSteps + First,
                          State.Epoch);
    Why = explainNonFinite(Trainer, First);
  }
  throw Error(Message + Why);
}

} // namespace gnnc
