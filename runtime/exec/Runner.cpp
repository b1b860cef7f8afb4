#include "runtime/exec/Runner.h"

#include "runtime/exec/Arena.h"
#include "runtime/graph/Inputs.h"

namespace gnnc {

using plan::BufferKind;

Runner::Runner(Workspace &Shared, const plan::Program &Program)
    : Shared(Shared), Program(Program),
      UsedSets(setsUsedBy(Shared.Plan, Program)), HubMaps(hubMapsOf(Program)),
      Capacity(Shared.Plan), Current(Shared.Plan) {}

Runner::Layout Runner::layOut() const {
  std::vector<ArenaRequest> Requests;
  for (const plan::Buffer &Buffer : Program.Buffers) {
    size_t Bytes = paddedSize(bufferBytes(plan(), Buffer, Capacity.Rows));
    Requests.push_back({Buffer.Kind == BufferKind::Temporary ? Bytes : 0,
                        Buffer.FirstStep, Buffer.LastStep});
  }
  ArenaLayout Arena = layOutArena(Requests);
  Layout Planned{std::move(Arena.Offsets), Arena.Bytes};
  for (size_t I = 0; I < Program.Buffers.size(); ++I) {
    if (Program.Buffers[I].Kind != BufferKind::Invariant)
      continue;
    Planned.Offsets[I] = Planned.InvariantBytes;
    Planned.InvariantBytes +=
        paddedSize(bufferBytes(plan(), Program.Buffers[I], Capacity.Rows));
  }
  return Planned;
}

void Runner::reportComputed(const Layout &Planned, MemoryReport &Report) const {
  Report.Activations = std::max(Report.Activations, Planned.ArenaBytes);
  Report.Invariants += Planned.InvariantBytes;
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
  reportComputed(layOut(), Report);
  Report.Inputs += inputBytes();
}

void Runner::reserve(const Layout &Planned) {
  bool GrowArena = Planned.ArenaBytes > Shared.Arena.size();
  bool GrowInvariants = Planned.InvariantBytes > Invariants.size();
  if (GrowArena) {
    Shared.Arena = {};
    ++Shared.ArenaVersion;
  }
  if (GrowInvariants)
    Invariants = {};
  MemoryReport Report;
  reportComputed(Planned, Report);
  Report.Activations = GrowArena ? Planned.ArenaBytes : 0;
  Report.Invariants = GrowInvariants ? Planned.InvariantBytes : 0;
  Report.checkFits(device());
  if (GrowArena)
    Shared.Arena = DeviceBuffer(device(), Planned.ArenaBytes, "activations");
  if (GrowInvariants)
    Invariants = DeviceBuffer(device(), Planned.InvariantBytes,
                              "values that are computed once");
}

void Runner::bind() {
  if (Bound && BoundVersion == Shared.ArenaVersion)
    return;
  unbind();
  Layout Planned = layOut();
  reserve(Planned);
  std::vector<Address> Addresses;
  for (int I = 0; I < std::ssize(Program.Buffers); ++I) {
    const plan::Buffer &Buffer = Program.Buffers[I];
    if (Buffer.Kind == BufferKind::Temporary)
      Addresses.push_back(Shared.Arena.address() + Planned.Offsets[I]);
    else if (Buffer.Kind == BufferKind::Invariant)
      Addresses.push_back(Invariants.address() + Planned.Offsets[I]);
    else if (isInput(Buffer))
      Addresses.push_back(addressOfInput(I));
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

void Runner::queueWatched(const StepWatcher &Watcher) {
  for (size_t Step = 0; Step < Program.Steps.size(); ++Step) {
    Watcher(Step, false);
    Bound->queueStep(Current.Sizes, Step);
    Watcher(Step, true);
  }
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
