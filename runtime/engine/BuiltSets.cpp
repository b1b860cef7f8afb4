#include "runtime/engine/BuiltSets.h"

#include "runtime/engine/Arena.h"

#include <fmt/format.h>

#include <stdexcept>

namespace gnnc {

using plan::BuildKind;

namespace {

/// Measures the columns of a HostIndexer, which sorts in one pass.
class HostTrial final : public CommandIndexer {
public:
  using CommandIndexer::CommandIndexer;

  RowColumn sort(RowColumn Keys, OffsetColumn Groups) override {
    make<int64_t>(Groups.Size);
    return make<int32_t>(Keys.Size);
  }
};

} // namespace

static bool isCounted(const plan::Plan &Plan, const plan::Step &Step) {
  return Step.Kind == plan::StepKind::Build &&
         (Plan.Sets[Step.Set].Recipe.Kind == BuildKind::Radius ||
          Plan.Sets[Step.Set].Recipe.Kind == BuildKind::Turns);
}

static bool isValueOf(const plan::Step &Step, const plan::Buffer &Buffer) {
  return Step.Kind == plan::StepKind::Build && Buffer.SizedBy == Step.Set &&
         !isInput(Buffer);
}

static ArenaLayout layOutValues(const plan::Plan &Plan,
                                const plan::Program &Program,
                                const plan::Step &Step, const Sizes &Of) {
  return layOutBuffers(Plan, Program, Of, [&](BufferId Id) {
    return isValueOf(Step, Program.Buffers[Id]);
  });
}

/// Such as "model.gnn:7: radius(atom)".
static std::string nameOf(const plan::Plan &Plan, const plan::Step &Step) {
  return (Step.Places.empty() ? "" : Step.Places.front() + ": ") +
         Plan.Sets[Step.Set].Name;
}

BuiltSets::BuiltSets(const plan::Plan &Plan, const plan::Program &Program,
                     Device &Target, BuildHints Hints)
    : Plan(Plan), Program(Program), Target(Target), Hints(std::move(Hints)),
      Storage(Plan), Running(Plan), Merged(Plan) {
  for (size_t Number = 0; Number < Program.Steps.size(); ++Number) {
    const plan::Step &Step = Program.Steps[Number];
    if (Step.Kind != plan::StepKind::Build && Step.Kind != plan::StepKind::Rank)
      continue;
    Own &Added = All.emplace(Number, Own{&Step, indexerOn(Target, NoTables)})
                     .first->second;
    if (Step.Kind == plan::StepKind::Rank)
      continue;
    std::ranges::copy_if(
        Plan.Sets.ids(), std::back_inserter(Added.Sets),
        [&](SetId Set) { return builtSetOf(Plan, Set) == Step.Set; });
    std::ranges::copy_if(std::span(Step.Buffers).subspan(Step.Inputs),
                         std::back_inserter(Added.Lists), [&](BufferId Id) {
                           return Program.Buffers[Id].List != plan::None;
                         });
  }
}

void BuiltSets::reset(const Sizes &Capacity) {
  if (All.empty())
    return;
  Merged = Capacity;
  copyBuilt(Storage, Merged);
  Storage = Merged;
  RunningAt.clear();
  for (Own &Each : std::views::values(All))
    Each.IsPrepared = false;
}

int64_t BuiltSets::largestGroup(const plan::Step &Step, const Sizes &Of) const {
  const MapId Map = Program.Buffers[Step.Reads.Owners].Map;
  const bool IsKnown = Hints.LargestGroup &&
                       Step.Kind == plan::StepKind::Build &&
                       Plan.Sets[Step.Set].Recipe.Groups &&
                       !builtSetOf(Plan, Plan.Maps[Map].From);
  return IsKnown ? Hints.LargestGroup(Map) : Of.Rows[Plan.Maps[Map].From];
}

// Up to this size of a graph, all its pairs are a tight enough bound.
bool BuiltSets::mustWait(const plan::Step &Step) const {
  constexpr int64_t SmallGraph = 64;
  return !Target.isHost() && isCounted(Plan, Step) &&
         (!Plan.Sets[Step.Set].Recipe.Groups || Step.Reads.Cells ||
          !Hints.LargestGroup || largestGroup(Step, Storage) > SmallGraph);
}

int64_t BuiltSets::boundOf(const plan::Step &Step, const Sizes &Of) const {
  return isCounted(Plan, Step)
             ? Of.Rows[Plan.Sets[Step.Set].Recipe.Destinations] *
                   std::max<int64_t>(largestGroup(Step, Of) - 1, 0)
             : 0;
}

bool BuiltSets::waits(bool Repeats) const {
  return std::ranges::any_of(std::views::values(All), [&](const Own &Each) {
    return (Repeats || !Each.Step->Once) && mustWait(*Each.Step);
  });
}

bool BuiltSets::isReady(size_t Step) const {
  auto Found = All.find(Step);
  return Target.isHost() || Found == All.end() || Found->second.IsPrepared;
}

size_t BuiltSets::measure(const plan::Step &Step, Sizes &Within,
                          int64_t Edges) {
  CommandIndexer OnDevice(Target, NoTables);
  HostTrial OnHost(Target, NoTables);
  CommandIndexer &Trial = Target.isHost() ? OnHost : OnDevice;
  PerBuffer<Address> Nowhere(Program.Buffers.size());
  Trial.measure([&] {
    BuildStep(Plan, Program, Step, Trial, Within, Nowhere,
              largestGroup(Step, Within))
        .run({.OnDevice = Edges});
  });
  return Trial.bytes() +
         paddedSize(layOutValues(Plan, Program, Step, Within).Bytes);
}

size_t BuiltSets::plan(Sizes &Capacity, const Expectation &Edges) {
  size_t Bytes = 0;
  for (const Own &Each : std::views::values(All)) {
    const plan::Step &Step = *Each.Step;
    const bool IsBounded =
        !isCounted(Plan, Step) || (!Target.isHost() && !mustWait(Step));
    Bytes +=
        measure(Step, Capacity,
                IsBounded ? boundOf(Step, Capacity) : Edges(Step, Capacity));
  }
  return Bytes;
}

/// For the sets whose size follows from those of others.
void BuiltSets::checkSize(const plan::Step &Step, const Sizes &Of) const {
  if (Step.Kind != plan::StepKind::Build)
    return;
  const plan::SetRecipe &Recipe = Plan.Sets[Step.Set].Recipe;
  const int64_t Nodes = Of.Rows[Recipe.Destinations],
                Peers = std::min(largestGroup(Step, Of), Nodes);
  const bool Lists =
      std::ranges::any_of(Program.Buffers, [&](const plan::Buffer &Each) {
        return Each.Set == Step.Set && Each.Kind == plan::BufferKind::Index &&
               Each.BuiltBy == plan::None &&
               std::ranges::count(Step.Buffers,
                                  BufferId(&Each - Program.Buffers.data())) > 0;
      });
  int64_t Edges = 0;
  if (Recipe.Kind == BuildKind::Nearest)
    Edges = Nodes * std::min(Peers - 1, static_cast<int64_t>(Step.Reach));
  else if (Recipe.Kind == BuildKind::Complete && Lists)
    Edges = Nodes * Peers;
  else if (Recipe.Kind == BuildKind::Undirected)
    Edges = 2 * Of.Rows[Recipe.From];
  else if (Recipe.Kind == BuildKind::SelfLoops)
    Edges = Of.Rows[Recipe.From] + Nodes;
  admit(Step, {Edges, /*GaveUp=*/1}, INT32_MAX, {});
}

int64_t BuiltSets::mostEdges(const plan::Step &Step, const Sizes &Of) {
  constexpr int64_t Many = 1 << 24;
  Sizes Scratch = Of;
  const size_t ForEach =
      (measure(Step, Scratch, 2 * Many) - measure(Step, Scratch, Many)) / Many;
  size_t Free = Target.freeBytes();
  if (Hints.MemoryLimit > 0)
    Free = std::min(Free, Hints.MemoryLimit -
                              std::min(Hints.MemoryLimit, Target.HeldBytes));
  return std::clamp<int64_t>(static_cast<int64_t>(Free / ForEach), 1,
                             INT32_MAX);
}

void BuiltSets::admit(const plan::Step &Step, const SearchOutcome &Outcome,
                      int64_t Most, std::span<const int32_t> GraphIds) const {
  if (Outcome.BadCell >= 0)
    throw std::runtime_error(fmt::format(
        "{}: the cell{} is flat, not finite, or so small that the radius {:g} "
        "reaches over {:g} images of it; a vector of zeros has no images",
        nameOf(Plan, Step),
        Hints.NameRow && !GraphIds.empty()
            ? Hints.NameRow(Program.Buffers[Step.Reads.Ids].Set,
                            GraphIds[Outcome.BadCell])
            : "",
        Step.Reach, Lattice::MostImages));
  if (Outcome.Edges <= Most)
    return;
  const bool IsRadius = Plan.Sets[Step.Set].Recipe.Kind == BuildKind::Radius;
  throw std::runtime_error(fmt::format(
      "{} would have {}{} edges{}, and {} {}; use {}smaller batches",
      nameOf(Plan, Step), Outcome.GaveUp ? "about " : "", Outcome.Edges,
      IsRadius ? fmt::format(" within {:g}", Step.Reach) : "",
      Most == INT32_MAX ? "the limit is" : "there is memory for", Most,
      IsRadius ? "a smaller radius or " : "fewer neighbours or "));
}

void BuiltSets::admit(const Own &Of, const SearchOutcome &Outcome,
                      const PerBuffer<Address> &Addresses) const {
  const BufferId Ids = Of.Step->Reads.Ids;
  std::vector<int32_t> Scratch;
  admit(*Of.Step, Outcome, Of.Most,
        viewOnHost(Target, Ids ? Addresses[Ids] : 0,
                   Ids && Outcome.BadCell >= 0 ? Outcome.BadCell + 1 : 0,
                   Scratch));
}

void BuiltSets::prepare(Own &Of, PerBuffer<Address> &Addresses) {
  const plan::Step &Step = *Of.Step;
  checkSize(Step, Storage);
  if (Of.Most == 0 && isCounted(Plan, Step))
    Of.Most = mostEdges(Step, Storage);
  const EdgeRoom Room{
      Of.Most, mustWait(Step) ? Of.Room : boundOf(Step, Storage),
      [&](const SearchOutcome &Found) { admit(Of, Found, Addresses); }};
  if (!Target.isHost())
    admit(Of, {Room.OnDevice, /*GaveUp=*/1}, Addresses);
  auto Build = [&] {
    Of.Outcome = BuildStep(Plan, Program, Step, *Of.Ops, Storage, Addresses,
                           largestGroup(Step, Storage))
                     .run(Room);
  };
  Of.Ops->prepare(std::ref(Build));
  Of.IsPrepared = true;

  const ArenaLayout Layout = layOutValues(Plan, Program, Step, Storage);
  if (Layout.Bytes > Of.Values.size()) {
    const size_t Bytes = Layout.Bytes + (Of.Values.size() / 8);
    Of.Values = {};
    Of.Values = DeviceBuffer(Target, Bytes,
                             "the values on " + Plan.Sets[Step.Set].Name);
  }
  for (BufferId Id : Program.Buffers.ids())
    if (isValueOf(Step, Program.Buffers[Id]))
      Addresses[Id] = Of.Values.address() + Layout.Offsets[Id.Number];
}

bool BuiltSets::queue(size_t Step, const Sizes &Now,
                      PerBuffer<Address> &Addresses) {
  const auto Found = All.find(Step);
  Own &Of = Found->second;
  if (Target.isHost()) {
    Storage = sizesFor(Now);
    prepare(Of, Addresses);
    copyBuilt(Storage, Running);
    return true;
  }
  for (bool Moved = false;;) {
    if (!Of.IsPrepared) {
      prepare(Of, Addresses);
      for (auto Later = std::next(Found); Later != All.end(); ++Later)
        Later->second.IsPrepared = false;
      Moved = true;
      ++Version;
    }
    Of.Ops->queue();
    if (!mustWait(*Of.Step))
      return Moved;
    SearchOutcome Outcome;
    Target.download(&Outcome, toAddress(Of.Outcome), sizeof(Outcome));
    admit(Of, Outcome, Addresses);
    if (std::exchange(Of.Counted, Outcome.Edges) != Outcome.Edges) {
      RunningAt.clear();
      ++Version;
    }
    if (Outcome.Edges <= Of.Room)
      return Moved;
    Of.Room = std::min(Outcome.Edges + (Of.Room / 8), Of.Most);
    Of.IsPrepared = false;
  }
}

void BuiltSets::copyBuilt(const Sizes &From, Sizes &To) const {
  for (const Own &Each : std::views::values(All)) {
    for (SetId Set : Each.Sets) {
      To.Rows[Set] = From.Rows[Set];
      To.RowsInUse[Set] = Storage.RowsInUse[Set];
    }
    for (BufferId Id : Each.Lists)
      To.Lists[Program.Buffers[Id].List] = From.Lists[Program.Buffers[Id].List];
  }
}

// On a GPU these follow from the batch alone, and never from the room that
// earlier batches have left, so a resumed run adds up as an unbroken one does.
const Sizes &BuiltSets::sizesFor(const Sizes &Now) {
  if (All.empty())
    // A copy would slow every launch.
    return Now; // NOLINT(bugprone-return-const-ref-from-parameter)
  if (!Target.isHost() && RunningAt != Now.Rows) {
    Running = Now;
    RunningAt = Now.Rows;
    for (const Own &Each : std::views::values(All))
      measure(*Each.Step, Running,
              mustWait(*Each.Step) ? Each.Counted
                                   : boundOf(*Each.Step, Running));
  }
  Merged = Now;
  copyBuilt(Running, Merged);
  return Merged;
}

const Sizes &BuiltSets::trueSizes(const Sizes &Actual,
                                  const PerBuffer<Address> &Addresses) {
  if (All.empty() || Target.isHost())
    return sizesFor(Actual);
  Merged = Actual;
  copyBuilt(Storage, Merged);
  for (const Own &Each : std::views::values(All)) {
    for (SetId Set : Each.Sets)
      if (Storage.RowsInUse[Set] != 0)
        Target.download(&Merged.Rows[Set], Storage.RowsInUse[Set],
                        sizeof(int64_t));
    for (BufferId Id : Each.Lists)
      if (Addresses[Id] != 0)
        readListSize(Plan, Program.Buffers[Id], Target, Addresses[Id], Merged);
  }
  return Merged;
}

} // namespace gnnc
