#include "runtime/feed/Feeder.h"

#include "runtime/feed/RowBatches.h"
#include "runtime/feed/structure/Inputs.h"

namespace gnnc {
namespace {

/// A request in device memory starts with this, and goes on with its rows.
struct RequestHeader {
  int64_t Own, Hidden;
  BatchDraws Draws;
};

} // namespace

Feeder::Feeder(Workspace &Shared, const plan::Program &Program,
               std::unique_ptr<BatchSource> Given, FixedInputs &Whole)
    : Shared(Shared), Program(Program), Data(Whole.structure().dataset()),
      Source(std::move(Given)), Shares(divideBatches()),
      Wanted(Program, *Source, Whole), Sizing(Wanted, Whole, Shared.Target),
      Features(Shared.Plan, Program, Data, Shared.Target),
      SuitsDevice(!Shared.Target.isHost() &&
                  Source->suits(Shared.Target, Program) &&
                  (collates() || Sizing.areBoundsCheap() ||
                   (Program.Role == plan::Role::Train &&
                    Shared.Asked.BuildsOnDevice == true))),
      Addresses(Program.Buffers.size()), Known(Sizing.Capacity), Actual(Known) {
  // Where that costs no memory, the host's batches round as the device's would.
  if (SuitsDevice && Source->boundsAreTight())
    Sizing.useBounds();
}

// A rank that fetches nothing can take only the rows of its own part.
bool Feeder::sharesCanMove() const {
  return Source->Order->divider() && (!Data.Part || Source->fetchesRemotely());
}

const OwnShares *Feeder::divideBatches() {
  if (!Shared.Shares || Program.Role != plan::Role::Train || !sharesCanMove())
    return nullptr;
  Source->Order->divider()->divide(Shared.Shares->Usual, Shared.Shares->Most);
  return &*Shared.Shares;
}

BuildThreads Feeder::buildThreads() const {
  return BuildThreads::choose(Program.Role == plan::Role::Train ? Shared.Asked
                                                                : TaskPlaces(),
                              Shared.Builders, Source->fetchesRemotely());
}

Sizes Feeder::trialSizes(double Share) const {
  HostIndexer Ops;
  BatchBuilder Builder(Wanted, Ops);
  BatchRequest Trial;
  Trial.Share = {0, Share};
  Sizes Found = Sizing.Capacity;
  if (Source->Order->arrange(0) == 0)
    return Found;
  Source->Order->request(0, Trial);
  Ops.prepare([&] {
    Builder.select(Trial.columns());
    Builder.buildInputs();
  });
  adoptSizes(Builder.Found, Found);
  return Found;
}

size_t Feeder::requestBytes() const {
  return sizeof(RequestHeader) +
         ((Source->Order->mostOwn() + Source->Order->mostHidden()) *
          sizeof(int32_t));
}

size_t Feeder::batchBytes() const {
  size_t Bytes = Wanted.Sets.size() * GNNC_BUFFER_ALIGNMENT;
  for (BufferId Id : Wanted.Buffers)
    Bytes +=
        paddedSize(bufferBytes(Shared.Plan, Program.Buffers[Id], capacity()));
  return Bytes + (stagesFeatures() ? Features.batchBytes(capacity().Rows) : 0);
}

void Feeder::record(BatchBuilder &Builder) const {
  Address Header = std::max<Address>(Memory.address(), GNNC_BUFFER_ALIGNMENT);
  int64_t Own = Source->Order->mostOwn();
  const auto *Counts = pointerTo<const int64_t>(Header);
  const auto *Rows = pointerTo<const int32_t>(Header + sizeof(RequestHeader));
  // Sets that the program does not count are bounded by the whole dataset.
  PerSet<int64_t> Most(Shared.Plan.Sets.size(), INT32_MAX);
  for (SetId Set : Wanted.Sets)
    Most[Set] = capacity().Rows[Set];
  Builder.select(
      {0,
       {Rows, {Own, Counts}},
       {Rows + Own, {Source->Order->mostHidden(), Counts + 1}},
       pointerTo<const BatchDraws>(Header + offsetof(RequestHeader, Draws)),
       &Most});
  Builder.buildInputs();
}

void Feeder::report(MemoryReport &Report) {
  if (buildsOnDevice()) {
    DeviceBuilder Trial(Wanted, Shared);
    Trial.Ops.measure([&] { record(Trial.Builder); });
    Report.Inputs += Trial.Ops.bytes() + paddedSize(requestBytes());
    for (auto [Values, Bytes] : Trial.Ops.tables())
      if (Report.Counted.emplace(Values, plan::None).second)
        Report.Inputs += paddedSize(Bytes);
    return;
  }
  size_t Staged = stagesFeatures() ? Features.batchBytes(capacity().Rows) : 0;
  if (stagesFeatures())
    Features.report(capacity().Rows, Shared.Placed, Report);
  Report.Inputs += paddedSize(batchBytes() - Staged);
  // A builder's lists grow when a larger batch comes.
  Report.Host +=
      std::max(buildThreads().Ahead, 1) * (batchBytes() + Sizing.BuilderBytes);
}

void Feeder::load() {
  for (BufferId Id : Program.Inputs)
    if (provides(Program.Buffers[Id]))
      checkInputFits(Shared.Plan, Data, Program.Buffers[Id]);
  if (stagesFeatures())
    Features.chooseCachedRows(*Source, Shared.Placed.CachedShare);
  if (!buildsOnDevice())
    OnHost.emplace(Wanted, stagesFeatures() ? &Features : nullptr,
                   buildThreads(), Shares);
  else if (OnDevice.emplace(Wanted, Shared); !collates())
    Sizing.useBounds();
  allocate();
}

void Feeder::allocate() {
  ++Moves;
  Sizing.forget();
  Sizes &Capacity = Sizing.Capacity;
  size_t Bytes =
      OnDevice
          ? requestBytes()
          : batchBytes() -
                (stagesFeatures() ? Features.batchBytes(Capacity.Rows) : 0);
  Memory = {};
  Memory = DeviceBuffer::zeroed(Shared.Target, Bytes, "a batch");
  if (OnDevice) {
    OnDevice->Ops.prepare([&] { record(OnDevice->Builder); });
    Addresses = OnDevice->Builder.Addresses;
    Capacity.RowsInUse = OnDevice->Builder.Found.RowsInUse;
    return adoptSizes(OnDevice->Builder.Found, Known);
  }
  Address Next = Memory.address();
  for (SetId Set : Wanted.Sets)
    Capacity.RowsInUse[Set] = std::exchange(Next, Next + GNNC_BUFFER_ALIGNMENT);
  for (BufferId Id : Wanted.Buffers)
    Addresses[Id] = std::exchange(
        Next, Next + paddedSize(bufferBytes(Shared.Plan, Program.Buffers[Id],
                                            Capacity)));
  if (stagesFeatures())
    Features.allocate(Capacity.Rows, Shared.Placed.CopiesAhead);
}

Address Feeder::addressOf(BufferId Id) const {
  const plan::Buffer &Input = Program.Buffers[Id];
  if (!Wanted.varies(Input))
    return Features.addressOf(Input);
  return Input.Kind == plan::BufferKind::RowCount
             ? Sizing.Capacity.RowsInUse[Input.Set]
             : Addresses[Id];
}

bool Feeder::requestAndGrow(int64_t Batch) {
  if (Shares)
    Request.Share = Shares->at(Shares->PassStart + Batch);
  Source->Order->request(Batch, Request);
  Source->boundBatch(&Request, Wanted.Sets, Known.Rows);
  return collates() && Sizing.grow(Known.Rows);
}

int64_t Feeder::startPass(uint64_t Next) {
  Epoch = Next;
  if (OnHost)
    return OnHost->startPass(Epoch);
  // Growing waits for the device, so it comes before the epoch.
  int64_t Batches = Source->Order->arrange(Epoch);
  bool Grew = false;
  for (int64_t Batch = 0; collates() && Batch < Batches; ++Batch)
    Grew |= requestAndGrow(Batch);
  if (Grew)
    allocate();
  return Batches;
}

void Feeder::adoptSizes(const Sizes &Found, Sizes &Into) const {
  for (SetId Set : Wanted.Sets)
    Into.Rows[Set] = Found.Rows[Set];
  for (BufferId Id : Wanted.Buffers)
    if (int List = Program.Buffers[Id].List; List != plan::None)
      Into.Lists[List] = Found.Lists[List];
}

void Feeder::sendRequest() {
  RequestHeader Header{std::ssize(Request.Own), std::ssize(Request.Hidden),
                       Request.Draws};
  Message.resize(sizeof(Header) + (Request.Own.size() * sizeof(int32_t)));
  std::memcpy(Message.data(), &Header, sizeof(Header));
  std::ranges::copy(Request.Own, reinterpret_cast<int32_t *>(Message.data() +
                                                             sizeof(Header)));
  Shared.Target.upload(Memory.address(), Message.data(), Message.size());
  Shared.Target.upload(Memory.address() + sizeof(Header) +
                           (Source->Order->mostOwn() * sizeof(int32_t)),
                       Request.Hidden.data(),
                       Request.Hidden.size() * sizeof(int32_t));
}

void Feeder::sendInputs(const HostQueue::Batch &From) {
  Message.resize(Wanted.Sets.size() * GNNC_BUFFER_ALIGNMENT);
  for (size_t I = 0; I < Wanted.Sets.size(); ++I)
    std::memcpy(&Message[I * GNNC_BUFFER_ALIGNMENT],
                &Actual.Rows[Wanted.Sets[I]], sizeof(int64_t));
  Shared.Target.upload(Memory.address(), Message.data(), Message.size());
  for (BufferId Id : Wanted.Buffers)
    if (const plan::Buffer &Input = Program.Buffers[Id];
        bufferRows(Shared.Plan, Input, Actual) > 0)
      Shared.Target.upload(Addresses[Id],
                           pointerTo<void>(From.Builder.Addresses[Id]),
                           bufferBytes(Shared.Plan, Input, Actual));
  if (stagesFeatures())
    Features.send(From.Features);
}

void Feeder::send(int64_t Batch, Trace *Timing, StageSeconds &Seconds) {
  auto Note = [&](const char *Id, double Start, double End, double &Total) {
    Total += End - Start;
    if (Timing)
      Timing->Spans.push_back({Id, Start, End});
  };
  double Start = secondsNow();
  IsRead = OnHost.has_value();
  if (OnDevice) {
    // A share may have grown since the pass started.
    while (requestAndGrow(Batch))
      allocate();
    OwnRows = std::ssize(Request.Own);
    double Chosen = secondsNow();
    if (!collates())
      Note("sample", Start, Chosen, Seconds.Sample);
    sendRequest();
    return Note("copy", Chosen, secondsNow(), Seconds.Copy);
  }
  const HostQueue::Batch &Built = OnHost->front(Epoch, Batch);
  Seconds.Wait += secondsNow() - Start;
  if (!collates())
    Note("sample", Built.Started, Built.Sampled, Seconds.Sample);
  if (Source->fetchesRemotely())
    Note("fetch", Built.Sampled, Built.Fetched, Seconds.Gather);
  Seconds.FetchedBytes += Built.FetchedBytes;
  Seconds.FetchRounds += Built.FetchRounds;
  Note("gather", collates() ? Built.Started : Built.Fetched, Built.Gathered,
       Seconds.Gather);
  OwnRows = std::ssize(Built.Request.Own);
  adoptSizes(Built.Builder.Found, Actual);
  Known = Actual;
  Source->boundBatch(&Built.Request, Wanted.Sets, Known.Rows);
  if (Sizing.grow(Known.Rows))
    allocate();
  Start = secondsNow();
  sendInputs(Built);
  Note("copy", Start, secondsNow(), Seconds.Copy);
  OnHost->pop();
}

std::pair<int, const Sizes &> Feeder::bucket() {
  if (Shared.Target.isHost())
    return {0, Actual};
  if (OnDevice && !collates())
    Known.Rows = Sizing.Bounds.Rows;
  return Sizing.find(Known, /*IsExact=*/!OnDevice);
}

const Sizes &Feeder::sizes() {
  if (std::exchange(IsRead, true))
    return Actual;
  for (SetId Set : Wanted.Sets)
    Shared.Target.download(&Actual.Rows[Set], Sizing.Capacity.RowsInUse[Set],
                           sizeof(int64_t));
  for (BufferId Id : Wanted.Buffers)
    if (Program.Buffers[Id].List != plan::None)
      readListSize(Shared.Plan, Program.Buffers[Id], Shared.Target,
                   Addresses[Id], Actual);
  return Actual;
}

} // namespace gnnc
