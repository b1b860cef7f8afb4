#include "runtime/exec/Runner.h"

#include "runtime/graph/Inputs.h"

#include <climits>

namespace gnnc {

using plan::BufferKind;

Runner::Runner(Workspace &Shared, const plan::Program &Program)
    : Shared(Shared), Program(Program),
      UsedSets(setsUsedBy(Shared.Plan, Program)), HubMaps(hubMapsOf(Program)),
      Capacity(Shared.Plan), Current(Shared.Plan) {}

ArenaLayout Runner::layOut() const {
  std::vector<ArenaRequest> Requests;
  for (const plan::Buffer &Buffer : Program.Buffers) {
    size_t Bytes = paddedSize(bufferBytes(plan(), Buffer, Capacity.Rows));
    if (!isInArena(Buffer))
      Requests.emplace_back();
    else if (Buffer.Kind == BufferKind::Invariant)
      Requests.push_back({Bytes, 0, INT_MAX});
    else
      Requests.push_back({Bytes, Buffer.FirstStep, Buffer.LastStep});
  }
  return layOutArena(Requests);
}

void Runner::reportComputed(size_t ArenaBytes, MemoryReport &Report) const {
  Report.Activations = std::max(Report.Activations, ArenaBytes);
  for (const plan::Buffer &Buffer : Program.Buffers) {
    bool IsField = Buffer.Kind == BufferKind::Field;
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
         {bufferRows(plan(), Buffer, Capacity.Rows), Buffer.Width},
         bufferBytes(plan(), Buffer, Capacity.Rows)});
  }
}

void Runner::reportMemory(MemoryReport &Report) {
  reportComputed(layOut().Bytes, Report);
  reportKept(Report);
}

void Runner::reserveArena(size_t Bytes) {
  if (Bytes <= Shared.Arena.size())
    return;
  Shared.Arena = {};
  ++Shared.ArenaVersion;
  MemoryReport Report;
  reportComputed(Bytes, Report);
  Report.checkFits(device());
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
      Addresses.push_back(Shared.Arena.address() + Layout.Offsets[I]);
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

void Runner::queueWatched(size_t Step, const StepWatcher &Watcher) {
  Watcher(Step, false);
  Bound->queueStep(Current.Sizes, Step);
  Watcher(Step, true);
}

void Runner::labelRows(Structure &Graph, BatchRows &Rows) const {
  auto Copy = [](auto From, auto &To) {
    To.resize(From.size());
    std::ranges::copy(From, To.begin());
  };
  for (const plan::Result &Result : Program.Results) {
    if (Result.Set == plan::None)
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
