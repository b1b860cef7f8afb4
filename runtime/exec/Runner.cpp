#include "runtime/exec/Runner.h"

#include "runtime/exec/Requirements.h"
#include "runtime/graph/Inputs.h"
#include "runtime/graph/SetInfo.h"
#include "runtime/support/Error.h"

#include <climits>

namespace gnnc {

using plan::BufferKind;

Runner::Runner(Workspace &Shared, const plan::Program &Program)
    : Shared(Shared), Program(Program),
      UsedSets(setsUsedBy(Shared.Plan, Program)),
      UsedLists(listsUsedBy(Program)), Capacity(Shared.Plan),
      Current(Shared.Plan),
      OnceSteps(std::ranges::count(Program.Steps, true, &plan::Step::Once)) {}

bool isSampledParameter(const plan::Plan &Plan, const plan::Buffer &Buffer) {
  return (Buffer.Kind == BufferKind::Parameter ||
          Buffer.Kind == BufferKind::Gradient) &&
         isMadeOf(Plan, Buffer.Set, plan::SetKind::Sampled);
}

void Runner::addInterlude(Interlude Added) {
  auto When = [](const Interlude &Each) {
    return std::pair(Each.Position, !Each.Once);
  };
  auto Place = std::ranges::upper_bound(Interludes, When(Added), {}, When);
  Interludes.insert(Place, std::move(Added));
}

void Runner::sumAcrossRanks(int Count) {
  for (int I = 0; Count > 1 && I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Total = Program.Buffers[I];
    if (Total.AcrossRanks == plan::RankSum::Never ||
        (Total.AcrossRanks == plan::RankSum::IfDivided &&
         !divides(Total.SummedSet)))
      continue;
    // Putting it off until it is read lets several share one cut.
    auto Reader =
        std::ranges::find_if(Program.Steps, [&](const plan::Step &Step) {
          return std::ranges::count(std::span(Step.Buffers).first(Step.Inputs),
                                    I) > 0;
        });
    bool Once = Program.Steps[Total.FirstStep].Once;
    addInterlude(
        {.Id = "total" + std::to_string(I),
         .Name = "all-reduce a total" +
                 (Total.Place.empty() ? "" : " of " + Total.Place),
         .Resource = "network",
         .Bytes = Total.Width * sizeof(float),
         .Position = std::min<size_t>(Reader - Program.Steps.begin(),
                                      Once ? OnceSteps : SIZE_MAX),
         .Once = Once,
         .Reads = {I},
         .Writes = {I},
         .Run = [this, I, &Total] { peers().sum(addressOf(I), Total.Width); }});
  }
}

ArenaLayout Runner::layOut() const {
  std::vector<ArenaRequest> Requests;
  for (const plan::Buffer &Buffer : Program.Buffers) {
    size_t Bytes = paddedSize(bufferBytes(plan(), Buffer, Capacity));
    if (!isInArena(Buffer))
      Requests.emplace_back();
    else if (Buffer.Kind != BufferKind::Temporary)
      Requests.push_back({Bytes, 0, INT_MAX});
    else
      Requests.push_back({Bytes, Buffer.FirstStep, Buffer.LastStep});
  }
  return layOutArena(Requests);
}

void Runner::reportComputed(size_t ArenaBytes, MemoryReport &Report) const {
  if (isFar()) {
    Report.Far += paddedSize(ArenaBytes);
    return;
  }
  Report.Activations = std::max(Report.Activations, paddedSize(ArenaBytes));
  for (const plan::Buffer &Buffer : Program.Buffers) {
    bool IsField = Buffer.Kind == BufferKind::Field && divides(Buffer.Set);
    if (!IsField && Buffer.Kind != BufferKind::Temporary &&
        Buffer.Kind != BufferKind::Invariant)
      continue;
    std::string Name = IsField ? "field" : "value";
    if (!Buffer.Name.empty())
      Name += " " + Buffer.Name;
    if (Buffer.Set != plan::None)
      Name += " on " + plan().Sets[Buffer.Set].Name;
    Report.Items.push_back(
        {Name,
         Buffer.Place,
         {bufferRows(plan(), Buffer, Capacity), Buffer.Width},
         bufferBytes(plan(), Buffer, Capacity)});
  }
}

void Runner::reportMemory(MemoryReport &Report) {
  reportComputed(layOut().Bytes, Report);
  reportKept(Report);
}

void Runner::reserveArena(size_t Bytes) {
  if (isFar() && FarArena.address() == 0)
    FarArena =
        DeviceBuffer(device(), Bytes, "activations", FarBytes::allIf(true));
  if (isFar() || Bytes <= Shared.Arena.size())
    return;
  Shared.Arena = {};
  ++Shared.ArenaVersion;
  MemoryReport Report;
  reportComputed(Bytes, Report);
  if (size_t Free = device().freeBytes(); Bytes > Free)
    throw Error(Report.describeShortage(Bytes, device().describe() + " has " +
                                                   formatBytes(Free) +
                                                   " free") +
                "\nUse smaller batches.");
  Shared.Arena = DeviceBuffer(device(), Bytes, "activations");
}

void Runner::bind() {
  if (Bound && BoundVersion == Shared.ArenaVersion)
    return;
  unbind();
  ArenaLayout Layout = layOut();
  reserveArena(Layout.Bytes);
  std::vector<Address> Addresses;
  for (int I = 0; I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[I];
    if (isInArena(Buffer))
      Addresses.push_back((isFar() ? FarArena : Shared.Arena).address() +
                          Layout.Offsets[I]);
    else if (isInput(Buffer) || Buffer.Kind == BufferKind::Invariant)
      Addresses.push_back(addressOfKept(I));
    else
      Addresses.push_back(Shared.FindModelBuffer(Buffer));
  }
  Bound.emplace(plan(), Program, device(), std::move(Addresses));
  BoundVersion = Shared.ArenaVersion;
}

void Runner::unbind() {
  device().finish();
  Recordings.clear();
  Bound.reset();
}

void Runner::queueOnce(const Shape &Sizes) {
  OnceIsChecked = false;
  size_t Done = 0;
  for (const Interlude &Next : Interludes) {
    if (!Next.Once)
      continue;
    queueSteps({0, std::exchange(Done, Next.Position), Next.Position}, Sizes);
    Next.Run();
  }
  queueSteps({0, Done, OnceSteps}, Sizes);
}

void Runner::queueBatch(int Bucket, const Shape &Sizes, const Epilogue *After) {
  bool Repeats = Watching ? watchesOnceSteps() : repeatsOnceSteps();
  size_t Done = Repeats ? 0 : OnceSteps;
  for (const Interlude &Next : Interludes) {
    if (Next.Once && !Repeats)
      continue;
    if (Next.Position > Done)
      queuePart({Bucket, std::exchange(Done, Next.Position), Next.Position},
                Sizes);
    timed(Next.Id, Next.Run);
  }
  queuePart(
      {Bucket, Done, Program.Steps.size(), RecordsEpilogue ? After : nullptr},
      Sizes);
  if (After && !RecordsEpilogue)
    timed("update", *After);
  checkRequirements();
}

void Runner::checkRequirements() {
  for (const plan::Requirement &Each : Program.Requirements)
    if (!OnceIsChecked ||
        Program.Buffers[Each.Failures].Kind != BufferKind::Invariant)
      checkRequirement(*this, Each, *Current.Data);
  OnceIsChecked = !repeatsOnceSteps();
}

void Runner::queuePart(const Part &Steps, const Shape &Sizes) {
  if (Steps.Begin == Steps.End && Steps.Begin > 0 && !Steps.After)
    return;
  // A watcher gets the true sizes, so that it blames no stale row.
  if (Watching || Timing)
    return queueSteps(Steps, Watching ? Current.Sizes : Sizes);
  std::unique_ptr<Recording> &Saved = Recordings[Steps];
  if (Saved)
    return Saved->replay();
  // A step can be timed only in its turn, before the arena reuses its inputs.
  // So that pass is this batch's run, and the recording serves later ones.
  bool MustTime = Bound->needsTiming(Sizes, Steps.Begin, Steps.End);
  if (MustTime)
    queueSteps(Steps, Sizes);
  Saved = device().record([this, Steps, &Sizes] { queueSteps(Steps, Sizes); });
  if (!MustTime)
    Saved->replay();
}

void Runner::queueSteps(const Part &Steps, const Shape &Sizes) {
  if (Steps.Begin == 0)
    queuePrologue();
  for (size_t Step = Steps.Begin; Step < Steps.End; ++Step) {
    int Variant = Bound->chooseVariant(Sizes, Step);
    timed(Timing ? Trace::idOfStep(Step) : "",
          [&] { Bound->queueStep(Sizes, Step, Variant); });
    if (Watching)
      (*Watching)(Step);
  }
  if (Tuner *Variants = device().tuner())
    Variants->save();
  if (Steps.After)
    timed("update", *Steps.After);
}

void Runner::watch(int64_t Batch, const StepWatcher &Watcher) {
  Watching = &Watcher;
  run(Batch, nullptr);
  Watching = nullptr;
}

void Runner::noteStage(const char *Id, double Start, double End,
                       double &Total) {
  Total += End - Start;
  if (Timing)
    Timing->Spans.push_back({Id, Start, End});
}

void Runner::labelRows(Structure &Graph, BatchRows &Rows, bool Divided) const {
  auto Copy = [](auto From, auto &To) {
    To.resize(From.size());
    std::ranges::copy(From, To.begin());
  };
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Divided && isSampledParameter(plan(), Buffer))
      Copy(Graph.globalIds(Buffer.Set), Rows.GlobalIds[Buffer.Set]);
  Rows.Data = &Graph.dataset();
  for (const plan::Requirement &Each : Program.Requirements)
    if (Each.Set != plan::None && divides(Each.Set) == Divided &&
        plan().Sets[wholeSetOf(plan(), Each.Set)].Kind == plan::SetKind::Table)
      Copy(Graph.globalIds(Each.Set), Rows.GlobalIds[Each.Set]);
  for (const plan::Result &Result : Program.Results) {
    if (Result.Set == plan::None || divides(Result.Set) != Divided)
      continue;
    if (Result.Kind == plan::ResultKind::Output)
      Copy(Graph.globalIds(Result.Set), Rows.GlobalIds[Result.Set]);
    else
      Copy(Graph.splits(Result.Set), Rows.Splits[Result.Set]);
  }
}

std::span<const float> Runner::read(const plan::Result &Result,
                                    std::vector<float> &Scratch) const {
  int64_t Count = Result.Set == plan::None ? 1 : rows()[Result.Set];
  for (int64_t Size : Result.Shape)
    Count *= Size;
  return viewOnHost(device(), addressOf(Result.Buffer), Count, Scratch);
}

} // namespace gnnc
