#include "runtime/exec/Executable.h"

#include "runtime/abi/gnnc_abi.h"

namespace gnnc {

using plan::StepKind;

Executable::Executable(const plan::Plan &Plan, const plan::Program &Program,
                       Device &Target, std::vector<Address> Addresses)
    : Plan(Plan), Program(Program), Target(Target),
      Addresses(std::move(Addresses)) {
  for (const plan::Step &Step : Program.Steps) {
    BoundStep &Bound = Steps.emplace_back();
    for (const plan::Variant &Variant : Step.Variants)
      Bound.Kernels.push_back(Target.findKernel(Variant.Kernel));
    if (Step.Kind == StepKind::Launch && Step.Variants.empty())
      Bound.Kernels.push_back(Target.findKernel(Step.Kernel));
    for (int Buffer : Step.Buffers)
      Bound.Arguments.push_back(addressOf(Buffer));
    if (!Target.isHost() && Step.Kind == StepKind::Launch &&
        Step.Buffers.size() > GNNC_MOST_DIRECT_BUFFERS) {
      Bound.Table =
          DeviceBuffer::holding(Target, Bound.Arguments, "a kernel's buffers");
      Bound.Arguments = {Bound.Table.address()};
    }
    Bound.Arguments.resize(Bound.Arguments.size() + 2);
  }
}

StepUse Executable::useOf(const Shape &Sizes, size_t Step) const {
  return {Program, Step, bytesOf(Plan, Program, Program.Steps[Step], Sizes)};
}

bool Executable::needsTiming(const Shape &Sizes, size_t Begin,
                             size_t End) const {
  for (size_t Step = Begin; Target.tuner() && Step < End; ++Step)
    if (!Target.tuner()->find(useOf(Sizes, Step)))
      return true;
  return false;
}

int Executable::chooseVariant(const Shape &Sizes, size_t Step) {
  if (!Target.tuner())
    return 0;
  StepUse Use = useOf(Sizes, Step);
  if (std::optional<int> Known = Target.tuner()->find(Use))
    return *Known;
  return Target.tuner()->time(
      Use, [&](int Variant) { queueStep(Sizes, Step, Variant); });
}

void Executable::queueStep(const Shape &Sizes, size_t Step, int Variant) {
  const plan::Step &Described = Program.Steps[Step];
  switch (Described.Kind) {
  case StepKind::Launch:
    return queueLaunch(Sizes, Described, Steps[Step], Variant);
  case StepKind::SumPartials:
    return queueSums(Sizes, Described);
  case StepKind::Product:
    return Target.product(operandsOf(Sizes, Described));
  case StepKind::OuterSum:
    return Target.outerSum(operandsOf(Sizes, Described));
  }
}

void Executable::queueLaunch(const Shape &Sizes, const plan::Step &Step,
                             BoundStep &Bound, int Variant) {
  int64_t Most =
      Step.Tasks == plan::None ? 1 : countOf(Plan.Extents[Step.Tasks], Sizes);
  auto Run = [&](int Round, int64_t Tasks) {
    Bound.Arguments.end()[-2] = Tasks;
    Bound.Arguments.back() = Round;
    Target.launch({Bound.Kernels[Variant], Bound.Arguments, Tasks, Step.Lanes,
                   Step.Variants.empty() ? 0 : Step.Variants[Variant].BlockSize,
                   Step.FlushesSubnormals});
  };
  Run(0, Most);
  for (int Round = 1; Step.List != plan::None && Round < GNNC_ROUNDS; ++Round)
    if (int64_t Items = Sizes.Lists[Step.List].Items[Round]; Items > 0)
      Run(Round, std::min(Items * Step.MergeTasks, Most));
}

void Executable::queueSums(const Shape &Sizes, const plan::Step &Step) {
  PartialSums Sums{.Rows = countOf(Plan.Extents[Step.Tasks], Sizes)};
  for (int I = 0; I < Step.Inputs; ++I) {
    Sums.Each[Sums.Count++] = {addressOf(Step.Buffers[I]),
                               addressOf(Step.Buffers[Step.Inputs + I]),
                               Program.Buffers[Step.Buffers[I]].Width};
    if (Sums.Count == PartialSums::Most || I + 1 == Step.Inputs) {
      Target.sumPartials(Sums);
      Sums.Count = 0;
    }
  }
}

DenseProduct Executable::operandsOf(const Shape &Sizes,
                                    const plan::Step &Step) const {
  bool Shared = Step.Set == plan::None;
  return {.Left = addressOf(Step.Buffers[0]),
          .Right = addressOf(Step.Buffers[1]),
          .Result = addressOf(Step.Buffers[2]),
          .OperandType = Program.Buffers[Step.Buffers[0]].Type,
          .ResultType = Program.Buffers[Step.Buffers[2]].Type,
          .Rows = Shared ? 1 : Sizes.Rows[Step.Set],
          .RowFactor = Step.RowFactor,
          .K = Step.K,
          .N = Step.N,
          .RowsInUse = Shared ? 0 : Sizes.RowsInUse[Step.Set]};
}

} // namespace gnnc
