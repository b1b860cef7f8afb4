#include "runtime/layer/Direction.h"

#include "runtime/engine/Witness.h"

#include <fmt/format.h>

namespace gnnc {

using plan::BufferKind;

static std::vector<Slot> slotsOf(const plan::Plan &Plan,
                                 const plan::Program &Program) {
  std::vector<Slot> Slots;
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Each = Program.Buffers[Id];
    if (Each.Kind == BufferKind::Field)
      Slots.push_back(
          {"field " + Plan.Sets[Each.Set].Name + "." + Each.Name, Id});
    else if (Each.Kind == BufferKind::Parameter)
      Slots.push_back({"param " + Each.Name, Id});
    else if (Each.Kind == BufferKind::Seed)
      Slots.push_back({"seed " + Each.Name, Id});
    else if (Each.Kind == BufferKind::RandomKey)
      Slots.push_back({"random", Id});
    else if (Each.Kind == BufferKind::Epoch)
      Slots.push_back({"epoch", Id});
    else if (Each.Kind == BufferKind::NextStatistic)
      Slots.push_back({"next " + Each.Name, Id, true});
    else if (Each.Kind == BufferKind::InputGradient)
      Slots.push_back({"gradient " + Each.Name, Id, true});
  }
  for (const plan::Result &Each : Program.Results) {
    Slots.push_back({"output " + Each.Name, Each.Buffer, true});
    if (!Each.Ends.empty())
      Slots.push_back({"ends " + Each.Name, Each.Buffer, true, &Each});
  }
  return Slots;
}

Direction::Direction(const plan::Plan &Plan, const plan::Program &Program,
                     Device &Target, Kernels &Code)
    : Names(Plan, Program), Slots(slotsOf(Plan, Program)), Plan(Plan),
      Program(Program), Target(Target), Code(Code),
      Steps(Plan, Program, Target, {},
            {.LargestGroup =
                 [this](MapId Map) { return Running->LargestGroups.at(Map); }},
            &Code) {}

// The caller may change an output, so a saved one is its own copy.
bool Direction::isInPlace(const Slot &Each) const {
  const plan::Buffer &Buffer = Program.Buffers[Each.Buffer];
  return !Buffer.SizedBy && !Buffer.WholeRows &&
         Buffer.Kind != BufferKind::Saved;
}

int64_t Direction::rowsOf(const Slot &Each, const Sizes &Now) const {
  const plan::Buffer &Buffer = Program.Buffers[Each.Buffer];
  return Buffer.SizedBy ? -1 : bufferRows(Plan, Buffer, Now);
}

static int64_t largestGroup(std::span<const int64_t> Offsets) {
  int64_t Largest = 0;
  for (size_t I = 1; I < Offsets.size(); ++I)
    Largest = std::max(Largest, Offsets[I] - Offsets[I - 1]);
  return Largest;
}

Direction::Layout Direction::layOut(const GraphIndex &Graph,
                                    const SavedOffsets &Saved) const {
  Layout Made{Graph.sizesOf(Names), Graph.addressesOf(Names)};
  PerBuffer<char> IsWorking(Program.Buffers.size());
  for (BufferId Id : Program.Buffers.ids())
    IsWorking[Id] = Program.Buffers[Id].Kind == BufferKind::Temporary;
  for (const Slot &Each : Slots)
    IsWorking[Each.Buffer] = !isInPlace(Each);
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Each = Program.Buffers[Id];
    const bool IsEmpty = !Each.SizedBy && bufferRows(Plan, Each, Made.Now) == 0;
    if (IsEmpty) {
      Made.Empty.push_back(Id);
      Made.EmptyBytes = std::max(Made.EmptyBytes,
                                 paddedSize(bufferBytes(Plan, Each, Made.Now)));
    } else if (Each.Kind == BufferKind::Saved) {
      Made.Saved.emplace_back(Id, Saved.at(Each.Name));
    }
    if (IsEmpty || Each.SizedBy || Each.Kind == BufferKind::Saved)
      IsWorking[Id] = 0;
  }
  const ArenaLayout Arena = layOutBuffers(
      Plan, Program, Made.Now, [&](BufferId Id) { return IsWorking[Id] != 0; });
  for (BufferId Id : Program.Buffers.ids())
    if (IsWorking[Id] != 0)
      Made.Working.emplace_back(Id, Made.EmptyBytes + Arena.Offsets[Id.Number]);
  Made.WorkingBytes = Made.EmptyBytes + Arena.Bytes;

  for (const plan::Step &Step : Program.Steps)
    if (const BufferId Id = Step.Reads.Offsets;
        Step.Kind == plan::StepKind::Build && Made.Indexes[Id] != 0) {
      std::vector<int64_t> Copy;
      Made.LargestGroups[Program.Buffers[Id].Map] = largestGroup(
          viewOnHost(Target, Made.Indexes[Id],
                     bufferRows(Plan, Program.Buffers[Id], Made.Now), Copy));
    }
  return Made;
}

static int64_t halvesOf(const plan::Buffer &Buffer) {
  return Buffer.Width * static_cast<int64_t>(elementBytes(Buffer)) / 2;
}

/// Those on a set that was just built or, with None, on the others.
void Direction::copyIn(SetId Built, const Address *Given) {
  for (size_t I = 0; I < Slots.size(); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[Slots[I].Buffer];
    if (Slots[I].IsWritten || isInPlace(Slots[I]) || Buffer.SizedBy != Built)
      continue;
    Target.copyRows(
        {.To = Steps.addressOf(Slots[I].Buffer),
         .From = Given[I],
         .FromRows = pointerTo<const int32_t>(
             Buffer.WholeRows ? Steps.addressOf(Buffer.WholeRows) : 0),
         .Rows =
             bufferRows(Plan, Buffer,
                        Built ? Steps.trueSizes(Running->Now) : Running->Now),
         .Halves = halvesOf(Buffer)});
  }
}

void Direction::copyOut(const Address *Given, GnncLayerAllocate Allocate) {
  auto RowsAt = [&](BufferId Id) {
    return pointerTo<const int32_t>(Id ? Steps.addressOf(Id) : 0);
  };
  for (int64_t I = 0; I < std::ssize(Slots); ++I) {
    const Slot &Each = Slots[I];
    if (!Each.IsWritten || isInPlace(Each))
      continue;
    const plan::Buffer &Buffer = Program.Buffers[Each.Buffer];
    const int64_t Rows = bufferRows(
        Plan, Buffer,
        Buffer.SizedBy ? Steps.trueSizes(Running->Now) : Running->Now);
    const Address To = Buffer.SizedBy ? Allocate(I, Rows) : Given[I];
    if (To == 0 && Rows > 0)
      throw Error("there is no memory for the " + Each.Key);
    if (!Each.EndsOf) {
      Target.copyRows({.To = To,
                       .From = Steps.addressOf(Each.Buffer),
                       .ToRows = RowsAt(Buffer.WholeRows),
                       .Rows = Rows,
                       .Halves = halvesOf(Buffer)});
      continue;
    }
    for (size_t End : {0, 1})
      Target.copyRows(
          {.To = To + (End * Rows * sizeof(int32_t)),
           .From = Steps.addressOf(Each.EndsOf->Ends[(2 * End) + 1]),
           .FromRows = RowsAt(Each.EndsOf->Ends[2 * End]),
           .Rows = Rows,
           .Halves = 2});
  }
}

void Direction::check(const plan::Requirement &Wanted) {
  const std::optional<Witness> Failed =
      findWitness(Program, Wanted, Target, Running->Now,
                  [&](BufferId Id) { return Steps.addressOf(Id); });
  if (!Failed)
    return;
  std::string Row =
      Wanted.Set ? " for a row of " + Plan.Sets[Wanted.Set].Name : "";
  if (int32_t Id = 0; Wanted.Labels) {
    Target.download(&Id,
                    Steps.addressOf(Wanted.Labels) + (Failed->Row * sizeof(Id)),
                    sizeof(Id));
    Row = fmt::format(" for row {} of {}", Id, Plan.Sets[Wanted.Set].Name);
  }
  throw Error(describeBreach(Program, Wanted, Failed->Shown) + Row);
}

void Direction::run(const Layout &On, Address Saved, Address Working,
                    const Address *Given, GnncLayerAllocate Allocate) {
  Running = &On;
  PerBuffer<Address> All = On.Indexes;
  for (size_t I = 0; I < Slots.size(); ++I)
    All[Slots[I].Buffer] = Given[I];
  for (auto [Id, Offset] : On.Working)
    All[Id] = Working + Offset;
  for (auto [Id, Offset] : On.Saved)
    All[Id] = Saved + Offset;
  for (BufferId Id : On.Empty)
    All[Id] = Working;
  Target.zero(Working, On.EmptyBytes);

  Steps.bind(std::move(All), On.Now);
  copyIn(plan::None, Given);
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step) {
    Steps.queueStep(On.Now, Step, Steps.chooseVariant(On.Now, Step));
    if (Program.Steps[Step].Kind == plan::StepKind::Build)
      copyIn(Program.Steps[Step].Set, Given);
  }
  copyOut(Given, Allocate);
  if (Tuner *Variants = Code.tuner())
    Variants->save();
  for (const plan::Requirement &Each : Program.Requirements)
    check(Each);
}

} // namespace gnnc
