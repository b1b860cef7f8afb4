#include "runtime/device/cuda/KernelTimes.h"

#include "runtime/support/AtomicFile.h"

#include <nlohmann/json.hpp>

#include <algorithm>

namespace gnnc::cuda {

bool KernelTimes::has(const StepUse &Use) const {
  return Steps.contains(&Use.described());
}

void KernelTimes::add(const StepUse &Use, std::vector<double> Microseconds,
                      int Chosen) {
  if (std::ranges::count(Programs, &Use.Program) == 0)
    Programs.push_back(&Use.Program);
  Steps.emplace(&Use.described(), TimedStep{std::move(Microseconds), Chosen});
}

static nlohmann::json describeVariants(const plan::Step &Step,
                                       const std::vector<double> &Times) {
  nlohmann::json Variants;
  for (size_t I = 0; I < Times.size(); ++I) {
    plan::Variant Ran =
        Step.Variants.empty() ? plan::Variant{Step.Kernel} : Step.Variants[I];
    Variants.push_back({{"kernel", Ran.Kernel},
                        {"block", Ran.BlockSize},
                        {"microseconds", Times[I]}});
  }
  return Variants;
}

void KernelTimes::save() {
  if (SavedSteps == Steps.size())
    return;
  SavedSteps = Steps.size();
  nlohmann::json Whole = {{"version", 1}, {"card", Card}, {"driver", Driver}};
  for (const plan::Program *Program : Programs)
    for (const plan::Step &Step : Program->Steps)
      if (auto Found = Steps.find(&Step); Found != Steps.end())
        Whole["steps"].push_back(
            {{"kernel", Step.Kernel},
             {"places", Step.Places},
             {"chosen", Found->second.Chosen},
             {"variants", describeVariants(Step, Found->second.Microseconds)}});
  writeFileAtomically(File, Whole.dump(1) + "\n");
}

} // namespace gnnc::cuda
