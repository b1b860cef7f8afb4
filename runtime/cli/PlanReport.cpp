#include "runtime/cli/PlanReport.h"

#include "runtime/support/Error.h"
#include "runtime/train/Fitting.h"
#include "runtime/train/TracedWork.h"
#include "runtime/train/Training.h"
#include "runtime/train/forecast/Search.h"
#include "runtime/train/placement/Checks.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc {
namespace {

std::string describeRows(const Runner &Main) {
  std::string Text = "rows in a step, at most:\n";
  for (SetId Set : Main.program().Sets)
    Text += fmt::format("  {:>12}  {}\n", Main.capacity().Rows[Set],
                        Main.plan().Sets[Set].Name);
  return Text;
}

std::string describeMemory(Session &Model, const MemoryPlan &Planned) {
  const MemoryReport &Report = Planned.Report;
  std::string Text = "memory:\n";
  for (auto [Name, Bytes] : {std::pair{"parameters", Report.Parameters},
                             {"inputs", Report.Inputs},
                             {"invariants", Report.Invariants},
                             {"built sets", Report.Built},
                             {"activations", Report.Activations},
                             {"total", Report.total()},
                             {"outside", Report.Offloaded},
                             {"peak device", Planned.DevicePeak},
                             {"peak host", Planned.HostPeak},
                             {"free", Model.device().freeBytes()}})
    Text += fmt::format("  {:<12} {:>11}  ({} bytes)\n", Name,
                        formatBytes(Bytes), Bytes);
  Text += fmt::format("placement:\n  {}\nlargest values:\n",
                      fmt::join(Model.describePlacement(), "\n  "));
  for (const MemoryReport::Item &Item : Report.largest(8))
    Text += "  " + Item.describe() + "\n";
  return Text;
}

std::string describeStep(const Runner &Main, const plan::Step &Step) {
  int64_t Tasks =
      Step.Tasks == plan::None
          ? 1
          : countOf(Main.plan().Extents[Step.Tasks], Main.capacity());
  switch (Step.Kind) {
  case plan::StepKind::Launch:
    return fmt::format("{}, {} task{}", Step.Kernel, Tasks,
                       Tasks == 1 ? "" : "s");
  case plan::StepKind::SumPartials:
    return fmt::format("sum of {} partial results", Tasks);
  case plan::StepKind::Product:
    return fmt::format("product with a [{}, {}] matrix", Step.K, Step.N);
  case plan::StepKind::Build:
    return "build " + Main.plan().Sets[Step.Set].Name;
  case plan::StepKind::Rank:
    return "rank";
  case plan::StepKind::OuterSum:
  case plan::StepKind::AllReduce:
    break;
  }
  return fmt::format("gradient of a [{}, {}] matrix", Step.K, Step.N);
}

std::string describeSteps(const Runner &Main, const StepGraph &Graph) {
  std::string Text = "steps:\n";
  size_t Step = 0;
  for (const StepNode &Node : Graph.nodes()) {
    bool IsStep = Node.Step && Node.Step->Kind != plan::StepKind::AllReduce;
    Step += IsStep ? 1 : 0;
    std::string What = IsStep ? describeStep(Main, *Node.Step) : Node.Name;
    if (Node.Seconds)
      What += fmt::format(", {:.3g} ms{}", *Node.Seconds * 1e3,
                          Node.Critical ? " (critical)" : "");
    Text += fmt::format(
        "  {:>3}  {}{}{}{}\n", IsStep ? std::to_string(Step) : "",
        Node.Once ? "once: " : "", What, Node.Places.empty() ? "" : "  ",
        fmt::join(Node.Places, " "));
  }
  return Text;
}

struct Prediction {
  std::vector<RankChoice> Choices;
  double Seconds = 0;
  /// For each rank, if it waited for no other.
  std::vector<double> SecondsAlone;
};

Prediction predictStep(Session &Model, const Runner &Main,
                       const StepGraph &Graph, const TraceFile &Traced,
                       const PlacementFile &Places, const Arguments &Given) {
  const Machines Where = Machines::read(Given.Machines, Main.peers().Self.Size);
  const Forecast Step(Main, Graph, Traced, Where);
  if (const auto &Then = Traced.Ranks[0].Setting->Placed;
      Then != Model.describePlacement())
    warn(
        fmt::format("the prediction is for what is kept where in the trace: {}",
                    fmt::join(Then, "; ")));
  // The file and the flag cannot both give threads.
  bool FileGivesThreads =
      Places.of(Main.peers().Self.Rank).KernelThreads.has_value();
  std::vector<RankChoice> Choices =
      Step.choicesOf(Places, FileGivesThreads ? 0 : Given.Threads);
  if (Given.Search) {
    double Before = Step.stepSeconds(Choices);
    Choices = searchPlacements(Step, Choices);
    note(fmt::format(
        "a step should take {:.3g} ms with this placement, against {:.3g} ms",
        Step.stepSeconds(Choices) * 1e3, Before * 1e3));
  }
  return {Choices, Step.stepSeconds(Choices), Step.secondsAlone(Choices)};
}

std::string describePrediction(const Runner &Main,
                               const Prediction &Predicted) {
  std::string Text =
      fmt::format("predicted step: {:.4g} ms\n", Predicted.Seconds * 1e3);
  for (size_t Rank = 0; Rank < Predicted.Choices.size(); ++Rank) {
    const RankChoice &Own = Predicted.Choices[Rank];
    Text += fmt::format(
        "  rank {}: {:.4g} ms without waiting for others; threads {}", Rank,
        Predicted.SecondsAlone[Rank] * 1e3, Own.Threads);
    if (Main.feeder())
      Text += fmt::format(", share {:.3g}", Own.Share);
    if (Main.feeder() && !Main.feeder()->buildsOnDevice())
      Text += fmt::format(", builders {}, ahead {}", Own.Build.Count,
                          Own.Build.Ahead);
    Text += "\n";
  }
  return Text;
}

} // namespace

std::string describePlan(Session &Model, const Settings &Chosen,
                         const Arguments &Given) {
  if (Model.plan().Losses.empty() &&
      !(Chosen.Places.Path.empty() && Given.Machines.empty()))
    throw Error("--placement and --machines are for training, and the model "
                "has no loss");
  std::optional<Training> Loop;
  if (!Model.plan().Losses.empty())
    Loop.emplace(Model, Chosen);
  const Runner &Main =
      Loop ? Loop->trainer()
           : addRunner(
                 Model, Chosen.Batch,
                 {.Edges = Model.links() ? &Model.links()->all() : nullptr});
  MemoryPlan Planned = Model.place(Loop ? Loop->copies() : StateCopies());
  StepGraph Graph =
      Loop ? Loop->graph() : StepGraph(Main, Planned.Report.Inputs, 0);
  if (Planned.Shortage.empty())
    checkObeyed(Chosen.Places, Main, Model.workspace().Placed);
  std::optional<Prediction> Predicted;
  if (!Given.Trace.empty()) {
    const TraceFile Traced(Given.Trace);
    if (!Given.Machines.empty())
      requireSameWork(Traced, Model, Chosen);
    Graph.addTimes(Traced, /*AnyRanks=*/!Given.Machines.empty());
    if (!Given.Machines.empty())
      Predicted = predictStep(Model, Main, Graph, Traced, Chosen.Places, Given);
  }
  if (Predicted && Given.Search)
    return spellChoices(Main, Chosen.Places, Predicted->Choices).toJson();
  if (Given.Format == "dot")
    return formatAsDot(Graph);
  if (Given.Format == "json")
    return formatAsJson(Graph, Predicted ? std::optional(Predicted->Seconds)
                                         : std::nullopt);
  std::string Text =
      fmt::format("device: {}\nprecision: {}\n", Model.device().describe(),
                  Model.plan().Precision) +
      describeRows(Main) + describeMemory(Model, Planned) +
      describeSteps(Main, Graph);
  if (Predicted)
    Text += describePrediction(Main, *Predicted);
  if (!Planned.Shortage.empty() && Loop) {
    Loop.reset();
    Planned.Shortage += "\n" + suggestSettings(Model, Chosen);
  }
  if (!Planned.Shortage.empty())
    warn(Planned.Shortage);
  return Text;
}

} // namespace gnnc
