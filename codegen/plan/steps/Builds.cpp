#include "codegen/plan/steps/Steps.h"
#include "runtime/abi/SetInfo.h"

#include <algorithm>
#include <set>

namespace gnnc::codegen {
namespace {

/// A set is numbered after those that it is built from, so the last decides.
SetId sizedBy(const plan::Plan &Plan, const plan::Buffer &Buffer) {
  std::vector<SetId> Sets{domainOf(Plan, Buffer)};
  auto AddList = [&](int List) {
    if (List != plan::None)
      Sets.push_back(Plan.Maps[Plan.Lists[List].Map].From);
  };
  AddList(Buffer.List);
  if (Buffer.Extent != plan::None) {
    const plan::Extent &Count = Plan.Extents[Buffer.Extent];
    Sets.insert(Sets.end(), Count.Sets.begin(), Count.Sets.end());
    AddList(Count.List);
  }
  SetId Last;
  for (SetId Set : Sets)
    Last = std::max(Last, builtSetOf(Plan, Set));
  return Last;
}

/// What a step needs that it does not make itself, given the inputs that must
/// be there by the end.
std::set<BufferId> readsOf(const plan::Program &Program, const plan::Step &Step,
                           std::vector<BufferId> Pending) {
  const plan::IndexReads &Reads = Step.Reads;
  std::set<BufferId> Found{Reads.Owners, Reads.Order, Reads.Offsets,
                           Reads.Sources, Reads.Ids};
  Found.erase(plan::None);
  for (const plan::IndexStep &Each : Program.IndexSteps)
    if (Step.Set && Each.Kind == plan::IndexKind::Unique &&
        Program.Buffers[Each.Writes[0]].SizedBy == Step.Set)
      Pending.push_back(Each.Writes[0]);
  while (!Pending.empty()) {
    const BufferId Id = Pending.back();
    Pending.pop_back();
    if (const plan::Buffer &Next = Program.Buffers[Id];
        Next.SizedBy != Step.Set)
      Found.insert(Id);
    else if (Next.BuiltBy != plan::None)
      std::ranges::copy(Program.IndexSteps[Next.BuiltBy].Reads,
                        std::back_inserter(Pending));
  }
  return Found;
}

} // namespace

void assignToBuilds(const plan::Plan &Plan, plan::Program &Program) {
  for (plan::Buffer &Buffer : Program.Buffers)
    Buffer.SizedBy = sizedBy(Plan, Buffer);
  std::set<BufferId> Needed(Program.Inputs.begin(), Program.Inputs.end());
  std::set<SetId> Sets(Program.Sets.begin(), Program.Sets.end());
  for (plan::Step &Step : std::views::reverse(Program.Steps)) {
    if (!Step.Reads.Owners)
      continue;
    std::vector<BufferId> Made;
    std::ranges::copy_if(Needed, std::back_inserter(Made), [&](BufferId Id) {
      return Step.Set && Program.Buffers[Id].SizedBy == Step.Set;
    });
    for (BufferId Id : readsOf(Program, Step, Made)) {
      Needed.insert(Id);
      Sets.insert({domainOf(Plan, Program.Buffers[Id]),
                   rowSetOf(Plan, Program.Buffers[Id])});
      Step.Buffers.insert(Step.Buffers.begin() + Step.Inputs++, Id);
    }
    for (BufferId Id : Made) {
      plan::Buffer &Own = Program.Buffers[Step.Buffers.emplace_back(Id)];
      if (Own.Kind == plan::BufferKind::Index && Own.BuiltBy == plan::None)
        Own.Place = Step.Places.empty() ? "" : Step.Places.front();
    }
    if (Step.Set)
      Sets.insert({Plan.Sets[Step.Set].Recipe.Sources,
                   Plan.Sets[Step.Set].Recipe.Destinations});
  }
  Program.Inputs.assign(Needed.begin(), Needed.end());
  Program.Sets.assign(Sets.begin(), Sets.end());
  std::erase_if(Program.Inputs, [&](BufferId Id) {
    return static_cast<bool>(Program.Buffers[Id].SizedBy);
  });
  std::erase_if(Program.Sets, [&](SetId Set) {
    return static_cast<bool>(builtSetOf(Plan, Set));
  });
  std::erase_if(Program.Lists, [&](int List) {
    return static_cast<bool>(
        builtSetOf(Plan, Plan.Maps[Plan.Lists[List].Map].From));
  });
}

} // namespace gnnc::codegen
