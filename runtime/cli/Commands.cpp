#include "runtime/cli/Commands.h"

#include "runtime/cli/PlanReport.h"
#include "runtime/cpu/CpuDevice.h"
#include "runtime/cpu/Machine.h"
#include "runtime/metrics/Evaluation.h"
#include "runtime/predict/OutputFiles.h"
#include "runtime/support/Error.h"
#include "runtime/train/Gradient.h"
#include "runtime/train/Training.h"

#include <csignal>

namespace gnnc {
namespace {

std::atomic<bool> Interrupted = false;

/// The first signal asks training to stop, and a second ends the process.
void catchInterrupts() {
  struct sigaction Action{};
  Action.sa_handler = [](int) { Interrupted = true; };
  Action.sa_flags = SA_RESETHAND | SA_RESTART;
  for (int Signal : {SIGINT, SIGTERM})
    sigaction(Signal, &Action, nullptr);
}

std::unique_ptr<Device> openDevice(const TrainerFile &File,
                                   const Arguments &Given) {
  std::string WhyNotCuda;
  if (Given.Device != "cpu") {
    try {
      if (File.ptx().empty())
        throw Error("this trainer was compiled without CUDA");
      std::unique_ptr<Device> Opened = openCudaDevice(File.plan(), File.ptx());
      if (Given.Device == "auto")
        note("using " + Opened->describe());
      return Opened;
    } catch (const Error &Problem) {
      if (Given.Device == "cuda")
        throw;
      WhyNotCuda = Problem.what();
    }
  }
  checkCpuFeatures(File.plan());
  if (!WhyNotCuda.empty())
    note("using the CPU, because " + WhyNotCuda);
  return openCpuDevice(loadKernelLibrary(File.host()),
                       Given.Threads > 0 ? Given.Threads
                                         : defaultThreadCount());
}

void warnIfUntrained(const Session &Model) {
  if (Model.options().Weights.empty() && !Model.layout().Slots.empty())
    warn("no --weights were given, so the model is untrained");
}

std::string train(Session &Model, const Settings &Chosen,
                  const Arguments &Given) {
  RunOptions Options{Given.Out, Given.DebugNan, &Interrupted};
  Training Loop(Model, Chosen);
  if (Options.Folder.empty()) {
    Options.Folder = RunFolder::freshPath();
    note("the run goes to " + Options.Folder.string());
  }
  catchInterrupts();
  return Loop.run(Options).toJson() + "\n";
}

std::string eval(Session &Model, const Settings &Chosen) {
  if (Model.plan().Losses.empty() && Model.plan().Metrics.empty())
    throw Error("the model has no loss and no metric to evaluate");
  warnIfUntrained(Model);
  Runner &Evaluator = Model.addRunner(Model.programs().Evaluate,
                                      Coverage::Everything, Chosen.Batch);
  Model.load({});
  using data::Split;
  Scores Result;
  evaluate(Evaluator, std::array{Split::Train, Split::Validation, Split::Test},
           Result);
  return Result.toJson() + "\n";
}

void predict(Session &Model, const Settings &Chosen, const Arguments &Given) {
  if (Model.plan().Outputs.empty())
    throw Error("the model has no output to predict");
  warnIfUntrained(Model);
  OutputFiles Files(Model.plan(), Model.dataset(), Model.categories());
  if (!Given.Ids.empty())
    Files.keepOnly(Given.Ids);
  Runner &Predictor = Model.addRunner(Model.programs().Predict,
                                      Coverage::Everything, Chosen.Batch);
  Model.load({});
  std::vector<OutputValues> Outputs =
      collectOutputs(Predictor, Model.dataset());
  createFolder(Given.Out);
  for (const OutputValues &Output : Outputs)
    Files.write(Output, Given.Out,
                Given.Format == "npy" ? OutputFormat::Npy : OutputFormat::Csv);
}

void grad(Session &Model, const Settings &Chosen, const Arguments &Given) {
  Chosen.refuseSampling();
  checkBatchable(Model, Chosen.Batch);
  bool Whole = !Chosen.Batch.any();
  Runner &Trainer = Model.addRunner(
      trainProgram(Model), Whole ? Coverage::Everything : Coverage::Training,
      Chosen.Batch);
  Runner *Predictor = nullptr;
  if (Whole && !Model.plan().Outputs.empty())
    Predictor = &Model.addRunner(Model.programs().PredictInTraining,
                                 Coverage::Everything, {});
  Model.load({.Learned = 2});

  Gradient Result = computeGradient(Model, Trainer);
  std::vector<OutputValues> Outputs;
  if (Predictor)
    Outputs = collectOutputs(*Predictor, Model.dataset());
  std::vector<NamedTensor> Tensors = {{"loss", {1}, {&Result.Loss, 1}}};
  for (const OutputValues &Output : Outputs)
    Tensors.push_back(
        {"output." + Output.Result->Name, Output.Shape, Output.Values.span()});
  for (const ParameterSlot &Slot : Model.layout().Slots)
    if (Slot.Declared->Learned)
      Tensors.push_back({"grad." + Slot.Declared->Name, Slot.Shape,
                         Slot.in(std::span(Result.Flat))});
  writeSafetensors(Given.Out, Tensors, versionMetadata());
}

Settings chooseSettings(const plan::Plan &Plan, const Arguments &Given) {
  std::vector<plan::Setting> Flags = Given.Settings;
  // `grad` takes all rows as one batch unless its own flags say otherwise.
  if (Given.Chosen == Command::Grad)
    Flags.insert(Flags.begin(),
                 {{"batch_size", "", "0"}, {"fanout", "", "-1"}});
  return {Plan, Flags};
}

} // namespace

std::string runCommand(const TrainerFile &File, const Arguments &Given) {
  Settings Chosen = chooseSettings(File.plan(), Given);
  if (Given.Chosen == Command::Train && !Given.Out.empty())
    RunFolder::checkFree(Given.Out, Given.Overwrite);
  Session Model(File.plan(), openDevice(File, Given),
                {Given.Data, Given.Weights, Given.Seed,
                 /*Labels=*/Given.Chosen != Command::Predict});
  switch (Given.Chosen) {
  case Command::Train:
    return train(Model, Chosen, Given);
  case Command::Eval:
    return eval(Model, Chosen);
  case Command::Predict:
    predict(Model, Chosen, Given);
    break;
  case Command::Grad:
    grad(Model, Chosen, Given);
    break;
  case Command::Plan:
    return describePlan(Model, Chosen);
  }
  return {};
}

} // namespace gnnc
