#include "runtime/cli/PlanReport.h"

#include "runtime/support/Error.h"
#include "runtime/train/Fitting.h"
#include "runtime/train/Training.h"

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

} // namespace

std::string describePlan(Session &Model, const Settings &Chosen,
                         const std::string &Format,
                         const std::filesystem::path &TraceFile) {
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
  if (!TraceFile.empty())
    Graph.addTimes(TraceFile);
  if (Format == "dot" || Format == "json")
    return Format == "dot" ? formatAsDot(Graph) : formatAsJson(Graph);
  std::string Text =
      fmt::format("device: {}\nprecision: {}\n", Model.device().describe(),
                  Model.plan().Precision) +
      describeRows(Main) + describeMemory(Model, Planned) +
      describeSteps(Main, Graph);
  if (!Planned.Shortage.empty() && Loop) {
    Loop.reset();
    Planned.Shortage += "\n" + suggestSettings(Model, Chosen);
  }
  if (!Planned.Shortage.empty())
    warn(Planned.Shortage);
  return Text;
}

} // namespace gnnc
