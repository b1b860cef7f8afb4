#include "runtime/engine/Engine.h"

#include <algorithm>
#include <cmath>
#include <stdexcept>
#include <utility>

namespace gnnc {

using plan::BufferKind;
using plan::StepKind;

namespace {

class GivenArguments final : public DataArguments {
public:
  GivenArguments(const plan::Program &Program, const PerBuffer<Address> &Given,
                 const PerSet<int64_t> &Rows, const plan::Plan &Plan)
      : Plan(Plan), Program(Program), Given(Given), Rows(Rows) {}

  Count rows(SetId Set) override { return {Rows[Set]}; }

  std::optional<const void *> find(const plan::Buffer &Input, void *) override {
    Address At = Given[BufferId(&Input - Program.Buffers.data())];
    SetId Set = rowSetOf(Plan, Input);
    if (At || (Set && Input.BuiltBy == plan::None && Rows[Set] == 0))
      return pointerTo<const void>(At);
    return std::nullopt;
  }

private:
  const plan::Plan &Plan;
  const plan::Program &Program;
  const PerBuffer<Address> &Given;
  const PerSet<int64_t> &Rows;
};

/// A NaN on any rank is passed on.
void takeLargest(Device &Target, Ranks &Peers, Address Values, int64_t Count) {
  std::vector<float> Scratch;
  std::vector<float> All =
      Peers.gather(viewOnHost(Target, Values, Count, Scratch));
  for (int64_t I = Count; I < std::ssize(All); ++I)
    if (All[I] > All[I % Count] || std::isnan(All[I]))
      All[I % Count] = All[I];
  Target.upload(Values, All.data(), Count * sizeof(float));
}

} // namespace

Engine::Engine(const plan::Plan &Plan, const plan::Program &Program,
               Device &Target, Collectives Sums, BuildHints Hints,
               Kernels *Code)
    : Plan(Plan), Program(Program), Target(Target), Code(Code ? *Code : Target),
      Sums(std::move(Sums)), Built(Plan, Program, Target, std::move(Hints)),
      Ops(indexerOn(Target, NoTables)) {}

void Engine::run(const PerBuffer<Address> &Given, const PerSet<int64_t> &Rows) {
  GivenArguments Caller(Program, Given, Rows, Plan);
  IndexBuilder Indexes(Plan, *Ops, Caller);
  PerBuffer<Address> All = Given;
  Sizes Now(Plan);
  Ops->prepare([&] {
    Indexes.clear();
    for (SetId Set : Program.Sets) {
      Count Found = Indexes.rows(Program, Set);
      Now.Rows[Set] = Found.Most;
      Now.RowsInUse[Set] = toAddress(Found.InUse);
    }
    Indexes.buildAll(Program, Program.Inputs, All, Now);
  });
  provide(Now, All);
  bind(std::move(All), Now);
  Ops->queue();
  for (size_t Step = 0; Step < Steps.size(); ++Step)
    queueStep(Now, Step, chooseVariant(Now, Step));
  joinCollectives();
}

// A kernel may read the first row of a buffer whose set is empty.
void Engine::provide(const Sizes &Now, PerBuffer<Address> &All) {
  auto IsComputed = [&](BufferId Id) {
    BufferKind Kind = Program.Buffers[Id].Kind;
    return !All[Id] && !Program.Buffers[Id].SizedBy &&
           (Kind == BufferKind::Temporary || Kind == BufferKind::Invariant);
  };
  auto IsEmpty = [&](BufferId Id) {
    return !Program.Buffers[Id].SizedBy &&
           bufferRows(Plan, Program.Buffers[Id], Now) == 0;
  };
  ArenaLayout Layout = layOutBuffers(Plan, Program, Now, IsComputed);
  size_t BlankBytes = 0;
  for (BufferId Id : Program.Buffers.ids() | std::views::filter(IsEmpty))
    BlankBytes =
        std::max(BlankBytes, bufferBytes(Plan, Program.Buffers[Id], Now));
  if (Layout.Bytes > Arena.size())
    Arena = DeviceBuffer(Target, Layout.Bytes, "activations");
  if (BlankBytes > Blank.size())
    Blank = DeviceBuffer::zeroed(Target, BlankBytes, "empty sets");

  for (BufferId Id : Program.Buffers.ids()) {
    if (IsComputed(Id))
      All[Id] = Arena.address() + Layout.Offsets[Id.Number];
    else if (IsEmpty(Id))
      All[Id] = Blank.address();
    else if (!All[Id] && !isInput(Program.Buffers[Id]) &&
             !Program.Buffers[Id].SizedBy)
      throw std::invalid_argument("the argument `" + Program.Buffers[Id].Name +
                                  "` was not given");
  }
}

void Engine::bind(PerBuffer<Address> All, const Sizes &Capacity) {
  // A set that is built once stays where it is.
  for (BufferId Id : Addresses.ids())
    if (Program.Buffers[Id].SizedBy)
      All[Id] = Addresses[Id];
  Addresses = std::move(All);
  Steps.resize(Program.Steps.size());
  Built.reset(Capacity);
  bindSteps(0, Capacity);
}

void Engine::bindSteps(size_t First, const Sizes &Capacity) {
  for (size_t I = First; I < Steps.size(); ++I) {
    const plan::Step &Step = Program.Steps[I];
    auto &[Kernels, Arguments, Table] = Steps[I];
    if (Step.Kind != StepKind::Launch)
      continue;
    while (Kernels.size() < std::max<size_t>(Step.Variants.size(), 1))
      Kernels.push_back(Code.findKernel(
          Kernels.empty() ? Step.Kernel
                          : Step.Variants[Kernels.size()].Kernel));
    Arguments.clear();
    for (BufferId Id : Step.Buffers) {
      const plan::Buffer &Buffer = Program.Buffers[Id];
      bool Widens = !Capacity.HaloRows.empty() && Step.CoversHalo &&
                    Buffer.Kind == BufferKind::RowCount;
      if (Widens)
        Table = DeviceBuffer::holding(Target,
                                      std::array{Capacity.Rows[Buffer.Set] +
                                                 Capacity.HaloRows[Buffer.Set]},
                                      "a count of rows");
      Arguments.push_back(Widens ? Table.address() : Addresses[Id]);
    }
    if (!Target.isHost() && Arguments.size() > GNNC_MOST_DIRECT_BUFFERS) {
      Table = DeviceBuffer::holding(Target, Arguments, "a kernel's buffers");
      Arguments = {Table.address()};
    }
    Arguments.resize(Arguments.size() + 2);
  }
}

bool Engine::communicates(size_t Step) const {
  if (!Sums.Peers || Program.Steps[Step].Kind != StepKind::AllReduce)
    return false;
  const plan::Buffer &Summed = Program.Buffers[Program.Steps[Step].Buffers[0]];
  // On parts, a node's owner has all of its gradient.
  if (Summed.Kind == BufferKind::Gradient && Summed.Set)
    return !Sums.Divided[Summed.Set];
  return Summed.AcrossRanks == plan::RankSum::Never ||
         Summed.AcrossRanks == plan::RankSum::Always ||
         Sums.Divided[Summed.SummedSet];
}

std::optional<StepUse> Engine::useOf(const Sizes &Now, size_t Step) const {
  const plan::Step &Described = Program.Steps[Step];
  if (!Code.tuner() || Described.Kind == StepKind::AllReduce ||
      Described.Kind == StepKind::Build || Described.Kind == StepKind::Rank)
    return std::nullopt;
  return StepUse{Program, Step,
                 costOf(Plan, Program, Described, Built.sizesFor(Now)).Bytes};
}

bool Engine::needsTiming(const Sizes &Now, size_t Begin, size_t End) const {
  for (size_t Step = Begin; Step < End; ++Step)
    if (std::optional<StepUse> Use = useOf(Now, Step);
        !Built.isReady(Step) || (Use && !Code.tuner()->find(*Use)))
      return true;
  return false;
}

int Engine::chooseVariant(const Sizes &Now, size_t Step) {
  std::optional<StepUse> Use = useOf(Now, Step);
  if (!Use)
    return 0;
  if (std::optional<int> Known = Code.tuner()->find(*Use))
    return *Known;
  return Code.tuner()->time(
      *Use, [&](int Variant) { queueStep(Now, Step, Variant); });
}

void Engine::queueStep(const Sizes &Now, size_t Step, int Variant) {
  const plan::Step &Described = Program.Steps[Step];
  switch (Described.Kind) {
  case StepKind::Launch:
    return queueLaunch(Built.sizesFor(Now), Described, Steps[Step], Variant);
  case StepKind::SumPartials:
    return Target.sumPartials(partialSums(Now, Step));
  case StepKind::Product:
    return Target.product(operandsOf(Built.sizesFor(Now), Described));
  case StepKind::OuterSum:
    return Target.outerSum(operandsOf(Built.sizesFor(Now), Described));
  case StepKind::Build:
  case StepKind::Rank:
    if (Built.queue(Step, Now, Addresses))
      bindSteps(Step, Now);
    return;
  case StepKind::AllReduce:
    if (communicates(Step))
      queueAllReduce(Now, Described);
  }
}

void Engine::queueShare(const Sizes &Now, size_t Step, int Variant, int Launch,
                        const ItemShare &Items) {
  const plan::Step &Described = Program.Steps[Step];
  for (size_t I = 0; I < Described.Buffers.size(); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[Described.Buffers[I]];
    uint64_t &Argument = Steps[Step].Arguments[I];
    if (Buffer.Kind == BufferKind::WorkList)
      Argument = Items.List;
    else if (Buffer.Extent != plan::None && Buffer.HasHalo)
      Argument = Addresses[Described.Buffers[I]] +
                 (Launch * bufferBytes(Plan, Buffer, Now) / 2);
  }
  queueLaunch(Now, Described, Steps[Step], Variant, &Items.Size);
  std::ranges::transform(Described.Buffers, Steps[Step].Arguments.begin(),
                         [&](BufferId Id) { return Addresses[Id]; });
}

void Engine::queueAllReduce(const Sizes &Now, const plan::Step &Step) {
  const plan::Buffer &Last = Program.Buffers[Step.Buffers.back()];
  Address Start = Addresses[Step.Buffers.front()];
  if (Last.AcrossRanks == plan::RankSum::LargestIfDivided)
    return takeLargest(Target, *Sums.Peers, Start, Last.Width);
  auto Sum = [&] {
    Sums.Peers->sum(
        Start, static_cast<int64_t>((Addresses[Step.Buffers.back()] - Start) /
                                    sizeof(float)) +
                   (bufferRows(Plan, Last, Now) * Last.Width));
  };
  if (Last.Kind != BufferKind::Gradient)
    return Sum();
  Target.fork();
  Target.aside(std::ref(Sum));
  SumsAside = true;
}

void Engine::joinCollectives() {
  if (std::exchange(SumsAside, false))
    Target.join();
}

void Engine::queueLaunch(const Sizes &Now, const plan::Step &Step,
                         BoundStep &Bound, int Variant, const ListSize *Items) {
  int64_t Most =
      Step.Tasks == plan::None ? 1 : countOf(Plan.Extents[Step.Tasks], Now);
  auto Run = [&](int Round, int64_t Tasks) {
    Bound.Arguments.end()[-2] = Tasks;
    Bound.Arguments.back() = Round;
    Target.launch({Bound.Kernels[Variant], Bound.Arguments, Tasks, Step.Lanes,
                   Step.Variants.empty() ? 0 : Step.Variants[Variant].BlockSize,
                   Step.FlushesSubnormals});
  };
  if (Step.MergesAtOnce && !Items &&
      Now.Lists[Step.List].Items[1] + Now.Lists[Step.List].Items[2] <=
          GNNC_MOST_MERGES)
    return Run(GNNC_ALL_ROUNDS, Most);
  Run(0, Most);
  for (int Round = 1; Step.List != plan::None && Round < GNNC_ROUNDS; ++Round)
    if (int64_t Merges = (Items ? *Items : Now.Lists[Step.List]).Items[Round];
        Merges > 0)
      Run(Round, std::min(Merges * Step.MergeTasks, Most));
}

PartialSums Engine::partialSums(const Sizes &Now, size_t Step) const {
  const plan::Step &Described = Program.Steps[Step];
  PartialSums Parts{.Count = Described.Inputs};
  for (int I = 0; I < Described.Inputs; ++I) {
    const plan::Buffer &Partials = Program.Buffers[Described.Buffers[I]];
    Parts.Each[I] = {
        addressOf(Described.Buffers[I]),
        addressOf(Described.Buffers[Described.Inputs + I]),
        static_cast<int32_t>(Partials.Width),
        static_cast<int32_t>(bufferRows(Plan, Partials, Built.sizesFor(Now)))};
  }
  return Parts;
}

DenseProduct Engine::operandsOf(const Sizes &Now,
                                const plan::Step &Step) const {
  bool Shared = Step.Set == plan::None;
  int64_t Halo =
      Step.CoversHalo && !Now.HaloRows.empty() ? Now.HaloRows[Step.Set] : 0;
  return {.Left = addressOf(Step.Buffers[0]),
          .Right = addressOf(Step.Buffers[1]),
          .Result = addressOf(Step.Buffers[2]),
          .OperandType = Program.Buffers[Step.Buffers[0]].Type,
          .ResultType = Program.Buffers[Step.Buffers[2]].Type,
          .Rows = Shared ? 1 : Now.Rows[Step.Set] + Halo,
          .RowFactor = Step.RowFactor,
          .K = Step.K,
          .N = Step.N,
          .Transposed = Step.Transposed,
          .RowsInUse = Shared ? 0 : Now.RowsInUse[Step.Set]};
}

} // namespace gnnc
