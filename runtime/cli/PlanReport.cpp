#include "runtime/cli/PlanReport.h"

#include "runtime/support/Error.h"
#include "runtime/train/Training.h"

#include <fmt/format.h>

namespace gnnc {
namespace {

std::string describeRows(const Runner &Main) {
  std::string Text = "rows in a step, at most:\n";
  for (int Set : setsUsedBy(Main.plan(), Main.program()))
    Text += fmt::format("  {:>12}  {}\n", Main.capacity().Rows[Set],
                        Main.plan().Sets[Set].Name);
  return Text;
}

std::string describeMemory(const MemoryReport &Report, const Device &Target) {
  std::string Text = "memory, beside the loaded data:\n";
  for (auto [Name, Bytes] : {std::pair{"parameters", Report.Parameters},
                             {"inputs", Report.Inputs},
                             {"invariants", Report.Invariants},
                             {"activations", Report.Activations},
                             {"total", Report.total()},
                             {"free", Target.freeBytes()}})
    Text += fmt::format("  {:<12} {:>11}  ({} bytes)\n", Name,
                        formatBytes(Bytes), Bytes);
  Text += "largest values:\n";
  for (const MemoryReport::Item &Item : Report.largest(8))
    Text += "  " + Item.describe() + "\n";
  return Text;
}

std::string describeStep(const Runner &Main, const plan::Step &Step) {
  int64_t Tasks =
      Step.Tasks == plan::None
          ? 1
          : countOf(Main.plan().Extents[Step.Tasks], Main.capacity().Rows);
  switch (Step.Kind) {
  case plan::StepKind::Launch:
    return fmt::format("{}, {} task{}", Step.Kernel, Tasks,
                       Tasks == 1 ? "" : "s");
  case plan::StepKind::SumPartials:
    return fmt::format("sum of {} partial results", Tasks);
  case plan::StepKind::Product:
    return fmt::format("product with a [{}, {}] matrix", Step.K, Step.N);
  case plan::StepKind::OuterSum:
    break;
  }
  return fmt::format("gradient of a [{}, {}] matrix", Step.K, Step.N);
}

std::string describeSteps(const Runner &Main) {
  std::string Text = "steps:\n";
  int Number = 0;
  for (const plan::Step &Step : Main.program().Steps)
    Text +=
        fmt::format("  {:>3}  {}{}{}{}\n", ++Number, Step.Once ? "once: " : "",
                    describeStep(Main, Step), Step.Places.empty() ? "" : "  ",
                    fmt::join(Step.Places, " "));
  return Text;
}

std::string describe(Session &Model, const Runner &Main, StateCopies Copies) {
  return fmt::format("device: {}\nprecision: {}\n", Model.device().describe(),
                     Model.plan().Precision) +
         describeRows(Main) +
         describeMemory(Model.reportMemory(Copies), Model.device()) +
         describeSteps(Main);
}

} // namespace

std::string describePlan(Session &Model, const Settings &Chosen) {
  if (Model.plan().Losses.empty())
    return describe(Model,
                    Model.addRunner(Model.programs().Predict,
                                    Coverage::Everything, Chosen.Batch),
                    {});
  Training Loop(Model, Chosen);
  return describe(Model, Loop.trainer(), Loop.copies());
}

} // namespace gnnc
