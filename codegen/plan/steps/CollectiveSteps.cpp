#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"

#include <algorithm>
#include <map>
#include <utility>

namespace gnnc::codegen {
namespace {

/// By the number of steps before each.
using Collectives = std::multimap<size_t, plan::Step>;

plan::Step allReduce(std::string Id, const std::vector<BufferId> &Buffers) {
  return {.Kind = plan::StepKind::AllReduce,
          .Id = std::move(Id),
          .Buffers = Buffers,
          .Inputs = static_cast<int>(Buffers.size())};
}

// Putting a sum off until it is read lets several share one cut of a recording.
void sumTotals(const plan::Program &Program, bool Once, Collectives &Added) {
  size_t OnceSteps = std::ranges::count(Program.Steps, true, &plan::Step::Once);
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Total = Program.Buffers[Id];
    if (Total.AcrossRanks == plan::RankSum::Never ||
        Program.Steps[Total.FirstStep].Once != Once)
      continue;
    auto Reader =
        std::ranges::find_if(Program.Steps, [&](const plan::Step &Step) {
          return std::ranges::count(std::span(Step.Buffers).first(Step.Inputs),
                                    Id) > 0;
        });
    size_t Position = Reader - Program.Steps.begin();
    Added
        .emplace(Once ? std::min(Position, OnceSteps) : Position,
                 allReduce("total" + std::to_string(Id.Number), {Id}))
        ->second.Once = Once;
  }
}

/// The gradients of whole parameters, from the last in a trainer's flat buffer
/// to the first. That is about the order in which a backward pass makes them.
std::vector<BufferId> gradientsOf(const plan::Plan &Plan,
                                  const plan::Program &Program) {
  std::map<std::string_view, BufferId> ByName;
  for (BufferId Id : Program.Buffers.ids())
    if (const plan::Buffer &Each = Program.Buffers[Id];
        Each.Kind == plan::BufferKind::Gradient &&
        !isMadeOf(Plan, Each.Set, plan::SetKind::Sampled))
      ByName[Each.Name] = Id;
  std::vector<BufferId> Gradients;
  for (bool Shared : {false, true})
    for (const plan::Parameter &Each :
         std::views::reverse(Plan.Declared.Parameters))
      if (Each.Table.empty() == Shared && ByName.contains(Each.Name))
        Gradients.push_back(ByName[Each.Name]);
  return Gradients;
}

/// Sums them in buckets, each as soon as the backward pass is done with it.
void sumGradients(const plan::Plan &Plan, const plan::Program &Program,
                  Collectives &Added) {
  constexpr int64_t BucketFloats = 1 << 18;
  std::vector<BufferId> Gradients = gradientsOf(Plan, Program), Bucket;
  int64_t Floats = 0, Buckets = 0;
  for (BufferId Id : Gradients) {
    Bucket.push_back(Id);
    Floats += Program.Buffers[Id].Width;
    if (Floats < BucketFloats && !Program.Buffers[Id].Set &&
        Id != Gradients.back())
      continue;
    // A gradient may be read again, as a share, on the way to another.
    auto LastUser = std::ranges::find_if(
        Program.Steps.rbegin(), Program.Steps.rend(),
        [&](const plan::Step &Step) {
          return Step.Once || std::ranges::find_first_of(
                                  Step.Buffers, Bucket) != Step.Buffers.end();
        });
    std::ranges::reverse(Bucket);
    Added.emplace(Program.Steps.rend() - LastUser,
                  allReduce("bucket" + std::to_string(++Buckets),
                            std::exchange(Bucket, {})));
    Floats = 0;
  }
}

} // namespace

void addCollectiveSteps(const plan::Plan &Plan, plan::Program &Program) {
  Collectives Added;
  for (bool Once : {true, false})
    sumTotals(Program, Once, Added);
  if (Program.Role == plan::Role::Train)
    sumGradients(Plan, Program, Added);

  std::vector<plan::Step> Kernels = std::exchange(Program.Steps, {});
  std::vector<int> Moved;
  for (size_t Step = 0; Step <= Kernels.size(); ++Step) {
    for (auto [Next, End] = Added.equal_range(Step); Next != End; ++Next)
      Program.Steps.push_back(std::move(Next->second));
    Moved.push_back(static_cast<int>(Program.Steps.size()));
    if (Step < Kernels.size())
      Program.Steps.emplace_back(std::move(Kernels[Step])).Id =
          "step" + std::to_string(Step + 1);
  }
  for (plan::Buffer &Buffer : Program.Buffers) {
    Buffer.FirstStep = Moved[Buffer.FirstStep];
    Buffer.LastStep = Moved[Buffer.LastStep];
  }
}

} // namespace gnnc::codegen
