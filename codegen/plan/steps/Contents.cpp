#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"

#include <map>

namespace gnnc::codegen {
namespace {

/// A name and the numbers that, with it, decide a value.
using Recipe = std::pair<std::string, std::vector<int64_t>>;

Recipe recipeOf(const plan::Plan &Plan, const plan::Buffer &Buffer) {
  bool Named = Buffer.Kind == plan::BufferKind::Field ||
               Buffer.Kind == plan::BufferKind::Parameter;
  return {"buffer " + (Named ? Buffer.Name : ""),
          {static_cast<int>(Buffer.Kind), static_cast<int>(Buffer.Type),
           domainOf(Plan, Buffer).Number, Buffer.Map.Number,
           Buffer.Order.Number, Buffer.List, Buffer.Extent, Buffer.Width}};
}

} // namespace

void numberContents(plan::Plan &Plan) {
  std::map<Recipe, int> Numbers;
  auto NumberOf = [&](Recipe Made) {
    return Numbers.emplace(std::move(Made), Numbers.size()).first->second;
  };
  for (plan::Programs *Each : {&Plan.OnCpu, &Plan.OnCuda})
    for (plan::Program &Program : *Each) {
      for (plan::Buffer &Buffer : Program.Buffers)
        Buffer.Content = NumberOf(recipeOf(Plan, Buffer));
      for (const plan::Step &Step : Program.Steps) {
        if (!Step.Once)
          break;
        Recipe Work{"step " + Step.Kernel,
                    {static_cast<int>(Step.Kind), Step.Tasks, Step.List,
                     Step.Set.Number, Step.RowFactor, Step.K, Step.N}};
        for (BufferId Id : Step.Buffers)
          Work.second.push_back(Program.Buffers[Id].Content);
        int Done = NumberOf(std::move(Work));
        for (int I = Step.Inputs; I < std::ssize(Step.Buffers); ++I)
          Program.Buffers[Step.Buffers[I]].Content =
              NumberOf({"result", {Done, I}});
      }
    }
  Plan.Contents = static_cast<int>(Numbers.size());
}

} // namespace gnnc::codegen
