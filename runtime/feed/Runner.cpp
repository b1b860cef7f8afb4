#include "runtime/feed/Runner.h"

#include "runtime/feed/Requirements.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

namespace gnnc {

using plan::BufferKind;

static Collectives collectivesOf(const Runner &Program) {
  Collectives Sums{Program.peers().isAlone() ? nullptr : &Program.peers()};
  for (SetId Set : Program.plan().Sets.ids())
    Sums.Divided.push_back(Program.divides(Set));
  return Sums;
}

Runner::Runner(Workspace &Shared, const plan::Program &Program,
               FixedInputs &Fixed, std::unique_ptr<BatchSource> Source)
    : Shared(Shared), Program(Program), Fixed(Fixed),
      Data(Fixed.structure().dataset()),
      Batches(Source ? std::make_unique<Feeder>(Shared, Program,
                                                std::move(Source), Fixed)
                     : nullptr),
      Exchanges(Batches ? nullptr : Fixed.halos()),
      FixedSizes(
          Fixed.sizesOf(Program, [this](SetId Set) { return varies(Set); })),
      Builds(*this, Fixed),
      Steps(plan(), Program, device(), collectivesOf(*this),
            Builds.hints(Shared.MemoryLimit)),
      OnceSteps(std::ranges::count(Program.Steps, true, &plan::Step::Once)) {
  Builds.check();
  if (Exchanges)
    Exchanges->add(Program);
  if (!Data.Part || !takesWholeSets(Program.Mode))
    return;
  // The ranks number derived edges together, so that cannot wait for a use.
  for (const plan::Buffer &Each : Program.Buffers)
    if ((Each.Kind == BufferKind::RowIds ||
         (Each.Map && plan().Maps[Each.Map].Kind == plan::MapKind::GlobalId)) &&
        isEdgeSet(plan(), Each.Set))
      Fixed.structure().listedIds(Each.Set);
}

// Every batch has its own invariants.
bool Runner::isInArena(BufferId Id) const {
  const plan::Buffer &Buffer = Program.Buffers[Id];
  return !Buffer.SizedBy &&
         (Buffer.Kind == BufferKind::Temporary ||
          (Batches &&
           (Buffer.Kind == BufferKind::Invariant || Buffer.WholeRows)));
}

ArenaLayout Runner::layOut() const {
  return layOutBuffers(plan(), Program, capacity(),
                       [this](BufferId Id) { return isInArena(Id); });
}

void Runner::reportComputed(size_t ArenaBytes, const Sizes &Room,
                            MemoryReport &Report) const {
  if (isOffloaded()) {
    Report.Offloaded += paddedSize(ArenaBytes);
    return;
  }
  Report.Activations = std::max(Report.Activations, paddedSize(ArenaBytes));
  for (const plan::Buffer &Buffer : Program.Buffers) {
    bool IsField = Buffer.Kind == BufferKind::Field && divides(Buffer.Set);
    // Of a built set's indexes, only those that it has in full have a place.
    bool IsEdges = Buffer.Kind == BufferKind::Index && !Buffer.Place.empty();
    if (!IsField && !IsEdges && Buffer.Kind != BufferKind::Temporary &&
        Buffer.Kind != BufferKind::Invariant)
      continue;
    std::string Name = IsField ? "field" : IsEdges ? "index" : "value";
    if (!Buffer.Name.empty() && !IsEdges)
      Name += " " + Buffer.Name;
    if (Buffer.Set != plan::None)
      Name += " on " + plan().Sets[Buffer.Set].Name;
    Report.Items.push_back({Name,
                            Buffer.Place,
                            {bufferRows(plan(), Buffer, Room), Buffer.Width},
                            bufferBytes(plan(), Buffer, Room)});
  }
}

void Runner::reserveArena(size_t Bytes) {
  if (isOffloaded() && OffloadedArena.address() == 0)
    OffloadedArena = DeviceBuffer(device(), Bytes, "activations",
                                  OffloadedBytes::allIf(true));
  if (isOffloaded() || Bytes <= Shared.Arena.size())
    return;
  Shared.Arena = {};
  ++Shared.ArenaVersion;
  MemoryReport Report;
  reportComputed(Bytes, capacity(), Report);
  if (size_t Free = device().freeBytes(); Bytes > Free)
    throw Error(Report.describeShortage(Bytes, device().describe() + " has " +
                                                   formatBytes(Free) +
                                                   " free") +
                "\nUse smaller batches.");
  Shared.Arena = DeviceBuffer(device(), Bytes, "activations");
}

void Runner::reportMemory(MemoryReport &Report) {
  Sizes Room = capacity();
  Report.Built +=
      Steps.built().plan(Room, [&](const plan::Step &Step, const Sizes &Of) {
        return Builds.expectedEdges(Steps.built(), Step, Of);
      });
  reportComputed(layOut().Bytes, Room, Report);
  for (BufferId Id : Program.Inputs)
    if (isFixed(Program.Buffers[Id]))
      Fixed.report(Program, Id, isOffloaded(), Report);
  if (Batches)
    return Batches->report(Report);
  if (Exchanges && Report.Counted.emplace(Exchanges, plan::None).second)
    Report.Inputs += Exchanges->bytes();
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Buffer.Kind == BufferKind::Invariant && !Buffer.SizedBy &&
        Report.Counted.emplace(&Fixed, Buffer.Content).second)
      (isOffloaded() ? Report.Offloaded : Report.Invariants) +=
          paddedSize(bufferBytes(plan(), Buffer, capacity()));
}

void Runner::bind() {
  int Moves = Batches ? Batches->moves() : 0;
  if (BoundAt == std::pair(Shared.ArenaVersion, Moves))
    return;
  device().finish();
  Recordings.clear();
  ArenaLayout Layout = layOut();
  reserveArena(Layout.Bytes);
  PerBuffer<Address> Addresses(Program.Buffers.size());
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Buffer = Program.Buffers[Id];
    if (Buffer.SizedBy)
      continue;
    if (isInArena(Id))
      Addresses[Id] =
          (isOffloaded() ? OffloadedArena : Shared.Arena).address() +
          Layout.Offsets[Id.Number];
    else if (Buffer.Kind == BufferKind::Invariant)
      Addresses[Id] = Fixed.addressOfInvariant(
          Buffer, bufferBytes(plan(), Buffer, capacity()), isOffloaded());
    else if (!isInput(Buffer))
      Addresses[Id] = Shared.FindModelBuffer(Buffer);
  }
  for (BufferId Id : Program.Inputs)
    Addresses[Id] = isFixed(Program.Buffers[Id])
                        ? Fixed.addressOf(Program, Id, isOffloaded())
                        : Batches->addressOf(Id);
  Steps.bind(std::move(Addresses), capacity());
  BoundAt = {Shared.ArenaVersion, Moves};
  OnceIsDue = Batches != nullptr;
}

void Runner::load() {
  if (Batches)
    Batches->load();
  if (Exchanges)
    Exchanges->load();
  bind();
  if (!Batches)
    queueOnce(FixedSizes);
  for (const plan::Step &Step : Program.Steps)
    if (!Step.Once || Batches || (trains() && KeepsInputs) ||
        Step.Kind == plan::StepKind::Build)
      for (BufferId Buffer : Step.Buffers)
        Fixed.keep(Program.Buffers[Buffer]);
  for (const plan::Result &Result : Program.Results)
    Fixed.keep(Program.Buffers[Result.Buffer]);
  for (const plan::Buffer &Buffer : Program.Buffers)
    if (Buffer.Kind == BufferKind::Splits || Buffer.Kind == BufferKind::RowIds)
      Fixed.keep(Buffer);
}

int64_t Runner::startPass(uint64_t Epoch) {
  int64_t Count = Batches ? Batches->startPass(Epoch) : 1;
  bind();
  OnceIsDue = Batches != nullptr;
  return Count;
}

void Runner::run(int64_t Batch, const Epilogue *After) {
  if (!Batches)
    return queueBatch(0, FixedSizes, After);
  Batches->send(Batch, Timing, Seconds);
  bind();
  for (const Completion &Each : Fetches)
    timed(Each.Id, Each.Run);
  double Queued = 0;
  auto Queue = [&] {
    auto [Bucket, Now] = Batches->bucket();
    if (!repeatsOnceSteps() && std::exchange(OnceIsDue, false))
      queueOnce(Now);
    queueBatch(Bucket, Now, After);
    Queued = secondsNow();
  };
  Batches->overlap(std::ref(Queue));
  Seconds.Wait += secondsNow() - Queued;
}

void Runner::watch(int64_t Batch, const StepWatcher &Watcher) {
  Watching = &Watcher;
  run(Batch, nullptr);
  Watching = nullptr;
}

void Runner::queueOnce(const Sizes &Now) {
  OnceIsChecked = false;
  queueSteps({0, 0, OnceSteps}, Now);
  fetch(Program.FetchedOnce);
}

void Runner::fetch(std::span<const BufferId> Buffers) {
  if (Exchanges && !Buffers.empty())
    Exchanges->fetch(Program, Buffers, Steps, peers());
}

// A step that is timed, for a trace or among its variants, starts afterwards.
void Runner::queueAfterHalos(size_t Step, const Sizes &Now) {
  const plan::Step &Described = Program.Steps[Step];
  int Launch = 0;
  auto QueueShare = [&] {
    Steps.queueShare(Now, Step, Steps.chooseVariant(Now, Step), Launch,
                     Exchanges->itemsOf(Program, Described)[Launch]);
    ++Launch;
  };
  bool StartsEarly =
      Described.Overlaps && !Timing && !Steps.needsTiming(Now, Step, Step + 1);
  timed(exchangeId(Step), [&] {
    Exchanges->fetch(Program, Described.Fetches, Steps, peers(),
                     StartsEarly ? std::function(QueueShare) : nullptr);
  });
  int Variant = Steps.chooseVariant(Now, Step);
  timed(Described.Id, [&] {
    if (!Described.Overlaps)
      return Steps.queueStep(Now, Step, Variant);
    while (Launch < 2)
      QueueShare();
  });
}

void Runner::queueBatch(int Bucket, const Sizes &Now, const Epilogue *After) {
  bool Repeats = Watching ? watchesOnceSteps() : repeatsOnceSteps();
  Part Next{Bucket, Repeats ? 0 : OnceSteps, 0, /*Feeds=*/Batches != nullptr,
            nullptr};
  bool Communicates = false;
  for (Next.End = Next.Begin; Next.End < Program.Steps.size(); ++Next.End) {
    if (!Steps.communicates(Next.End) && !exchanges(Next.End))
      continue;
    queuePart(Next, Now);
    queueSteps({Bucket, Next.End, Next.End + 1}, Now);
    if (!Shared.Asked.OverlapsSums &&
        Program.Steps[Next.End].Kind == plan::StepKind::AllReduce)
      Steps.joinCollectives();
    Next = {Bucket, Next.End + 1, Next.End};
    Communicates = true;
  }
  bool Records = Completions.empty() && !EpilogueSums;
  Next.After = Records && !Communicates ? After : nullptr;
  queuePart(Next, Now);
  fetch(Program.FetchedLast);
  Steps.joinCollectives();
  for (const Completion &Each : Completions)
    timed(Each.Id, Each.Run);
  if (After && !Records)
    timed("update", *After);
  else if (!Next.After)
    queuePart({Bucket, 0, 0, false, After}, Now);

  if (After && EpilogueChecks)
    return;
  for (const plan::Requirement &Each : Program.Requirements)
    if (!OnceIsChecked ||
        Program.Buffers[Each.Failures].Kind != BufferKind::Invariant)
      checkRequirement(*this, Each);
  OnceIsChecked = !repeatsOnceSteps();
}

void Runner::queuePart(const Part &Some, const Sizes &Now) {
  if (Some.Begin == Some.End && !Some.Feeds && !Some.After)
    return;
  if (Watching || Timing || Steps.built().waits(repeatsOnceSteps()))
    return queueSteps(Some, Now);
  if (RecordedAt != Steps.built().version()) {
    device().finish();
    Recordings.clear();
  }
  std::unique_ptr<Recording> &Saved = Recordings[Some];
  if (Saved)
    return Saved->replay();
  // A step can be timed only in its turn, before the arena reuses its inputs.
  // So that pass is this batch's run, and the recording serves later ones.
  bool MustTime = Steps.needsTiming(Now, Some.Begin, Some.End);
  if (MustTime)
    queueSteps(Some, Now);
  RecordedAt = Steps.built().version();
  Saved = device().record([this, Some, &Now] { queueSteps(Some, Now); });
  if (!MustTime)
    Saved->replay();
}

RowColumn Runner::wholeRowsOf(const plan::Buffer &Sampled) const {
  const Sizes &Now = Batches->bucket().second;
  return {pointerTo<const int32_t>(addressOf(Sampled.WholeRows)),
          {Now.Rows[Sampled.Set],
           pointerTo<const int64_t>(Now.RowsInUse[Sampled.Set])}};
}

void Runner::feed() {
  if (Batches->buildsOnDevice())
    timed("gather", [this] { Batches->queue(); });
  for (BufferId Id : Program.Buffers.ids()) {
    const plan::Buffer &Sampled = Program.Buffers[Id];
    if (Sampled.Kind != BufferKind::Parameter || !Sampled.WholeRows ||
        !Fetches.empty())
      continue;
    RowColumn Rows = wholeRowsOf(Sampled);
    timed(Timing ? "rows_of_" + Sampled.Name : "", [&] {
      device().sumRows({.To = addressOf(Id),
                        .From = Shared.FindModelBuffer(Sampled),
                        .FromRows = Rows.Data,
                        .Rows = Rows.Size,
                        .Width = Sampled.Width});
    });
  }
}

// A part that has an epilogue makes no sum over ranks.
bool Runner::leavesToEpilogue(const Part &Some, size_t Step) const {
  return Some.After && EpilogueTakesSums && !Timing &&
         Program.FetchedLast.empty() &&
         Program.Steps[Step].Kind == plan::StepKind::SumPartials &&
         std::ranges::all_of(std::span(Program.Steps).subspan(Step + 1),
                             [](const plan::Step &Later) {
                               return Later.Kind == plan::StepKind::AllReduce;
                             });
}

void Runner::queueSteps(const Part &Some, const Sizes &Rounded) {
  if (Some.Feeds)
    feed();
  // A watcher gets the true sizes, so that it blames no stale row.
  const Sizes &Now = Watching && Some.End > OnceSteps ? givenSizes() : Rounded;
  for (size_t Step = Some.Begin; Step < Some.End; ++Step) {
    if (Program.Steps[Step].Kind == plan::StepKind::AllReduce &&
        !Steps.communicates(Step))
      continue;
    if (exchanges(Step)) {
      queueAfterHalos(Step, Now);
    } else {
      int Variant = Steps.chooseVariant(Now, Step);
      if (leavesToEpilogue(Some, Step))
        LastSums = Steps.partialSums(Now, Step);
      else
        timed(Program.Steps[Step].Id,
              [&] { Steps.queueStep(Now, Step, Variant); });
    }
    if (Watching)
      (*Watching)(Step);
  }
  if (Tuner *Variants = device().tuner())
    Variants->save();
  if (Some.After)
    timed("update", *Some.After);
}

std::span<const float> Runner::read(const plan::Result &Result,
                                    std::vector<float> &Scratch) const {
  int64_t Count =
      (Result.Set ? rowsOf(Result.Set) : 1) * productOf(Result.Shape);
  return viewOnHost(device(), addressOf(Result.Buffer), Count, Scratch);
}

} // namespace gnnc
