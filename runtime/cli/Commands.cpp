#include "runtime/cli/Commands.h"

#include "runtime/cli/Devices.h"
#include "runtime/cli/Files.h"
#include "runtime/cli/Placing.h"
#include "runtime/cli/PlanReport.h"
#include "runtime/cli/Results.h"
#include "runtime/cli/Series.h"
#include "runtime/cli/report/Page.h"
#include "runtime/data/formats/TextInput.h"
#include "runtime/infer/predict/Prediction.h"
#include "runtime/ranks/Launch.h"
#include "runtime/support/AtomicFile.h"
#include "runtime/support/Error.h"
#include "runtime/train/CarriedTime.h"
#include "runtime/train/Fitting.h"
#include "runtime/train/Gradient.h"
#include "runtime/train/Training.h"

#include <fmt/format.h>

#include <thread>

namespace gnnc {
namespace {

Requests Signalled;

void onSignal(int Signal, void (*Handler)(int), int Flags) {
  struct sigaction Action{};
  Action.sa_handler = Handler;
  Action.sa_flags = Flags | SA_RESTART;
  sigaction(Signal, &Action, nullptr);
}

void askToStop(int) { Signalled.Stop = true; }

/// These two would end a process that has yet to start training.
void catchRequests() {
  onSignal(StopSignal, askToStop, 0);
  onSignal(SIGUSR1, [](int) { Signalled.Save = true; }, 0);
}

/// The first asks training to stop, and a second ends the process.
void catchInterrupts() {
  for (int Signal : {SIGINT, SIGTERM})
    onSignal(Signal, askToStop, static_cast<int>(SA_RESETHAND));
}

/// The statistics of `standardize` need no training: the data gives them.
void requireWeights(const plan::Model &Declared, const Arguments &Given) {
  if (Given.Weights.empty() &&
      Declared.Parameters.size() > 2 * Declared.Standardizations.size())
    throw Error("the model has parameters, so it needs --weights: a run "
                "folder or a weights file. For untrained ones, run `train "
                "--epochs 0`");
}

WeightsUse weightsUse(const Arguments &Given, bool Resumes) {
  if (Given.Chosen == Command::Eval || Given.Chosen == Command::Predict)
    return WeightsUse::Infer;
  return Given.PartialWeights && !Resumes ? WeightsUse::TrainInPart
                                          : WeightsUse::Train;
}

OlderRun olderRun(const Arguments &Given) {
  if (Given.Overwrite)
    return OlderRun::Replace;
  return Given.Resume ? OlderRun::Resume : OlderRun::Refuse;
}

Scores train(Session &Model, const Settings &Chosen, const Arguments &Given,
             const Checkpoint *Resumed, std::function<void()> WhenReady = {}) {
  if (Given.Resume && !Resumed)
    note(Given.Out.string() + " has no checkpoint, so the run starts afresh");
  RunOptions Options{{Given.Out, olderRun(Given), Given.Weights},
                     Given.DebugNan,
                     &Signalled,
                     Resumed,
                     Given.Trace,
                     std::move(WhenReady)};
  std::optional<Training> Loop(std::in_place, Model, Chosen);
  if (std::string Shortage = Model.place(Loop->copies()).Shortage;
      !Shortage.empty()) {
    Loop.reset();
    throw Error(Shortage + "\n" + suggestSettings(Model, Chosen));
  }
  catchInterrupts();
  return metricsFirst(Model.plan(), Loop->run(Options));
}

std::string eval(Session &Model, const Settings &Chosen) {
  if (Model.plan().Losses.empty() && Model.plan().Metrics.empty())
    throw Error("the model has no loss and no metric to evaluate");
  Evaluator Evaluation(Model, Chosen.Batch, Coverage::Everything);
  Model.load({.OtherBytes = Evaluation.bytes()});
  Evaluation.load();
  Scores Result;
  Evaluation.run(Result);
  return metricsFirst(Model.plan(), Result).toJson() + "\n";
}

void grad(Session &Model, const Settings &Chosen, const Arguments &Given) {
  bool Whole = !Chosen.Batch.any();
  Runner &Trainer = addRunner(
      Model, Chosen.Batch,
      {plan::Role::Train, Whole ? Coverage::Everything : Coverage::Training});
  SparseGradients Flow(Model, Trainer, /*Clears=*/true);
  std::optional<WholeOutputs> Predictor;
  if (Whole && Model.peers().isAlone() && !Model.plan().Outputs.empty())
    Predictor.emplace(Model, plan::Role::PredictInTraining);
  Model.load({.Learned = 2, .OtherBytes = Flow.bytes()});

  Gradient Result = computeGradient(Model, Trainer);
  std::vector<OutputValues> Outputs;
  if (Predictor)
    Outputs = Predictor->collect();
  std::vector<NamedTensor> Tensors = {{"loss", {1}, {&Result.Loss, 1}}};
  for (const OutputValues &Output : Outputs)
    Tensors.push_back(
        {"output." + Output.Result->Name, Output.Shape, Output.Values.span()});
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (Slot.Declared->Learned)
      Tensors.push_back(wholeTensor("grad." + Slot.Declared->Name, Slot,
                                    Model.dataset(), Result.Flat));
  writeSafetensors(Model.peers().leads() ? Given.Out : "", Tensors,
                   versionMetadata());
}

Settings chooseSettings(const plan::Plan &Plan, const Arguments &Given) {
  std::vector<plan::Setting> Flags = Given.Settings;
  bool Infers =
      Given.Chosen == Command::Eval || Given.Chosen == Command::Predict;
  for (plan::Setting &Each : Flags)
    if (Infers && Each.Key == "fanout")
      Each.Key = "eval_fanout";
  // `grad` takes all rows as one batch unless its own flags say otherwise, or
  // that would hide every edge.
  if (Given.Chosen == Command::Grad) {
    Flags.insert(Flags.begin(), {"fanout", "", "-1"});
    if (Plan.Declared.Scored.Table.empty() || !Plan.Declared.Scored.Hide)
      for (const char *Key :
           {"batch_size", "batch_graphs", "batch_nodes", "batch_edges"})
        Flags.insert(Flags.begin(), {Key, "", "0"});
  }
  Settings Chosen(Plan, Flags);
  Chosen.Batch.InferInBatches =
      Infers &&
      std::ranges::count(Flags, "batch_size", &plan::Setting::Key) > 0;
  return Chosen;
}

/// A resumed run keeps its flags, but for those that are given again.
std::unique_ptr<Checkpoint> prepareToResume(const plan::Plan &Plan,
                                            Arguments &Given) {
  if (std::optional<RunFlags> Earlier = RunFolder::flagsOf(Given.Out)) {
    std::erase_if(Given.Settings, [](const plan::Setting &Each) {
      return Each.Key == "batch_size" && Each.Value == "auto";
    });
    Given.Settings.insert(Given.Settings.begin(), Earlier->Settings.begin(),
                          Earlier->Settings.end());
    Given.Seed = Given.Seed.value_or(Earlier->Seed);
    if (Given.Weights.empty())
      Given.Weights = Earlier->Weights;
  }
  std::filesystem::path Path = RunFolder::checkpointOf(Given.Out);
  if (!std::filesystem::exists(Path))
    return nullptr;
  auto Found = std::make_unique<Checkpoint>(Path);
  Found->checkModel(Plan);
  return Found;
}

/// On another split, its test rows could be rows that it was trained on.
void addCarriedFold(const WeightsFile &Weights,
                    std::vector<plan::Setting> &Flags) {
  const std::string *Fold = Weights.metadata(FoldKey);
  if (!Fold || std::ranges::count(Flags, "fold", &plan::Setting::Key) > 0)
    return;
  Flags.push_back({"fold", "", *Fold});
}

/// What a command, or one run of a series, settles before it reads the data.
struct Prepared {
  std::unique_ptr<Checkpoint> Resumed;
  Settings Chosen;
  /// Without what depends on the ranks.
  SessionOptions Options;
};

Prepared prepare(const plan::Plan &Plan, Arguments &Given) {
  std::unique_ptr<Checkpoint> Resumed;
  if (Given.Chosen == Command::Train) {
    catchRequests();
    if (!Given.Out.empty())
      RunFolder::recover(Given.Out);
    if (Given.Resume)
      Resumed = prepareToResume(Plan, Given);
    if (!Given.Out.empty() && (!Given.Launched || Given.Launched->Rank == 0))
      RunFolder::checkFree(Given.Out, olderRun(Given));
  }
  checkFiles(Given, Plan);
  const std::filesystem::path WeightsPath =
      Resumed ? RunFolder::checkpointOf(Given.Out)
              : std::filesystem::path(Given.Weights);
  const WeightsUse Use = weightsUse(Given, Resumed != nullptr);
  const bool TrainsAnew = Use != WeightsUse::Infer && !Resumed;
  std::shared_ptr<const WeightsFile> Weights;
  if (!WeightsPath.empty()) {
    Weights = std::make_shared<WeightsFile>(WeightsPath);
    addCarriedTime(Plan, *Weights, TrainsAnew, Given.Settings);
    if (Given.Chosen == Command::Eval)
      addCarriedFold(*Weights, Given.Settings);
  }
  const Settings Chosen = chooseSettings(Plan, Given);
  const std::string &Time = Chosen.Batch.Time;
  const std::string SplitTime =
      Weights && !TrainsAnew ? carriedSplitTime(*Weights, Time) : Time;
  if (Given.Chosen == Command::Eval || Given.Chosen == Command::Predict)
    requireWeights(Plan.Declared, Given);
  return {std::move(Resumed),
          Chosen,
          {.Data = Given.Data,
           .Seed = Given.Seed.value_or(0),
           .Labels = Given.Chosen != Command::Predict,
           .MemoryLimit = Given.MemoryLimit,
           .Weights = std::move(Weights),
           .Time = Time,
           .SplitTime = SplitTime,
           .Use = Use,
           .Fold = Chosen.Fold}};
}

/// Checks the data, and settles the settings that depend on it.
void fitToData(Session &Model, Settings &Chosen, const Arguments &Given) {
  checkTimeUnit(Model);
  if (Given.Chosen != Command::Plan)
    requireSameData(Model);
  if (Chosen.PicksBatchSize) {
    std::string Size = std::to_string(chooseBatchSize(Model, Chosen));
    note("the batch size is " + Size);
    Chosen.Flags.push_back({"batch_size", "", Size});
    bool InferInBatches = Chosen.Batch.InferInBatches;
    Chosen = Settings(Model.plan(), Chosen.Flags);
    Chosen.Batch.InferInBatches = InferInBatches;
  }
}

std::string runOnModel(Session &Model, const Settings &Chosen,
                       const Arguments &Given, const Checkpoint *Resumed) {
  switch (Given.Chosen) {
  case Command::Train:
    return train(Model, Chosen, Given, Resumed).toJson() + "\n";
  case Command::Eval:
    return eval(Model, Chosen);
  case Command::Predict:
    if (Model.plan().Outputs.empty())
      throw Error("the model has no output to predict");
    predict(Model, Chosen.Batch,
            {Given.Out, Given.Ids, Given.Pairs, Given.TopK,
             outputFormatNamed(Given.Format)});
    break;
  case Command::Grad:
    grad(Model, Chosen, Given);
    break;
  case Command::Plan:
    return describePlan(Model, Chosen, Given);
  case Command::Report:
    break;
  }
  return {};
}

/// Every rank meets most errors, so the others give the first time to report
/// it.
[[noreturn]] void failJob(Job &Started, const std::string &Why) {
  if (Started.Self.Rank > 0)
    std::this_thread::sleep_for(std::chrono::seconds(2));
  Started.fail(Why);
}

std::string makeReport(const Arguments &Given) {
  checkReportFiles(Given);
  std::vector<report::Run> Runs;
  for (const std::string &Folder : Given.Runs)
    Runs.push_back(report::readRun(Folder));
  std::string Page = report::makePage(Runs);
  if (Given.Out.empty())
    return Page;
  writeFileAtomically(Given.Out, Page);
  return {};
}

} // namespace

std::string runCommand(Arguments Given) {
  if (Given.Chosen == Command::Report)
    return makeReport(Given);
  const MappedFile Self("/proc/self/exe");
  const CompiledModel File(Self.bytes());
  data::setTextEncoding(Given.Encoding, File.plan().Declared.Encoding);
  std::optional<Series> Runs;
  if (Series::isWanted(Given))
    Runs.emplace(Given).select(0, Given);
  Prepared Next = prepare(File.plan(), Given);
  const PlacementFile Places = Next.Chosen.Places;
  placeJob(Places, Given);
  std::unique_ptr<Job> Started = startJob(File, Places, Given);
  // These outlive a failure, so that a failed rank waits for no device.
  std::unique_ptr<Device> Target;
  std::shared_ptr<Ranks> Peers;
  std::optional<Session> Model;
  const auto OpenModel = [&] {
    if (Started)
      requireSameJob(*Peers, File.plan(), *Target, Next.Options.Seed,
                     Next.Chosen.Spelled);
    Next.Options.Threads = threadsFor(Given, Started.get());
    Next.Options.FeatureCache = Given.FeatureCache;
    Model.emplace(File.plan(), *Target, Peers, std::move(Next.Options));
    fitToData(*Model, Next.Chosen, Given);
  };
  const auto TrainSeries = [&] {
    std::vector<Scores> Results;
    for (size_t Number = 0; Number < Runs->size(); ++Number) {
      if (Number > 0) {
        Model.reset();
        // Rank 0 has then saved all that the others may read.
        Peers->waitForAll();
        Runs->select(Number, Given);
        Next = prepare(File.plan(), Given);
      }
      note(fmt::format("run {} of {} goes to {}", Number + 1, Runs->size(),
                       Given.Out.string()));
      OpenModel();
      Results.push_back(train(*Model, Next.Chosen, Given, Next.Resumed.get(),
                              [&] { Runs->begin(Number); }));
    }
    return Peers->leads() ? Runs->finish(Results) : "";
  };
  std::string Result;
  try {
    placeRank(Places, Started.get(), Given);
    Target = openDevice(File, Places, Given, Started.get());
    RankInJob Planned{0, Given.Chosen == Command::Plan ? Given.Ranks : 1};
    Peers = Started ? Target->joinRanks(*Started)
                    : std::make_unique<Ranks>(Planned);
    if (Runs) {
      Result = TrainSeries();
    } else {
      OpenModel();
      Result = runOnModel(*Model, Next.Chosen, Given, Next.Resumed.get());
    }
    checkInputs();
    Peers->waitForAll();
  } catch (const std::exception &Problem) {
    if (Started)
      failJob(*Started, describeFailure(Problem));
    checkInputs();
    throw;
  }
  if (!Started)
    return Result;
  Model.reset();
  Peers.reset();
  Started->finish();
  return Started->Self.Rank == 0 ? Result : "";
}

} // namespace gnnc
