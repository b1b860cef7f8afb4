// The part of a Session that decides what goes where.

#include "runtime/model/Session.h"
#include "runtime/support/Error.h"
#include "runtime/support/ScratchFile.h"

#include <fmt/format.h>

namespace gnnc {

size_t Session::neededOnDevice(const MemoryReport &Report) const {
  return Report.total() +
         (Target.isHost() ? Report.Host + Report.HostBriefly : 0);
}

MemoryPlan Session::measure(StateCopies Copies) {
  // The small buffers of the training state, and the heap's odds and ends.
  constexpr size_t SmallBuffers = 16, HeapSlack = size_t{256} << 10;
  MemoryPlan Planned;
  MemoryReport &Report = Planned.Report;
  size_t WeightBytes = Layout.TotalFloats * sizeof(float);
  Report.Parameters =
      (Copies.Learned * Layout.LearnedFloats * sizeof(float)) +
      ((1 + Copies.Whole) * WeightBytes) +
      ((Layout.TotalFloats - Layout.LearnedFloats) * sizeof(float)) +
      Copies.OtherBytes + (SmallBuffers * paddedSize(1));
  if (Shared.Placed.OffloadsEmbeddings) {
    Report.Offloaded = (1 + Copies.Whole + Copies.Learned) * sizeof(float) *
                       (Layout.LearnedFloats - Layout.SharedFloats);
    Report.Parameters -= Report.Offloaded;
  }
  Report.Host = HeapSlack;
  // A GPU's state passes through the host, as it is loaded or saved.
  Report.HostBriefly = Target.isHost() && Copies.Whole > 0
                           ? 0
                           : WeightBytes * std::max(Copies.Learned + 1, 1);
  for (const ParameterSlot &Slot : Layout.Slots)
    if (!Shared.Placed.OffloadsEmbeddings || Slot.Declared->Table.empty())
      Report.Items.push_back({"parameter " + Slot.Declared->Name,
                              Slot.Declared->Place, Slot.Shape,
                              Slot.Count * sizeof(float)});
  for (const Added &Each : Runners)
    Each.Steps->reportMemory(Report);
  if (Resident)
    Resident->report(Report);

  size_t Needed = neededOnDevice(Report);
  size_t Held = Target.HeldBytes + (Target.isHost() ? heapBytes() : 0);
  Planned.DevicePeak = Held + Needed;
  // The optimiser's copies are made after loading has freed the structure.
  if (Target.isHost() && Copies.Learned > 0)
    Planned.DevicePeak -=
        std::min(Whole.structure().leastHeldBytes(),
                 ((Copies.Learned - 1) * Layout.LearnedFloats * sizeof(float)) +
                     (Copies.Whole * WeightBytes));
  Planned.HostPeak =
      Target.isHost()
          ? Planned.DevicePeak
          : heapBytes() + Report.Host + Report.HostBriefly + Report.Offloaded;
  // A GPU's driver needs some for graphs, and rounds allocations up.
  size_t Free = Target.freeBytes();
  Free -= Target.isHost() ? 0 : Free / 32;
  if (Options.MemoryLimit > 0 && Planned.DevicePeak > Options.MemoryLimit)
    Planned.Shortage = Report.describeShortage(
        Planned.DevicePeak,
        "--memory-limit is " + formatBytes(Options.MemoryLimit));
  else if (Needed > Free)
    Planned.Shortage = Report.describeShortage(
        Needed, Target.describe() + " has " + formatBytes(Free) + " free");
  else if (Target.isHost() && Report.Offloaded > 0)
    Planned.Shortage = ScratchFolder::usual().shortage(Report.Offloaded);
  return Planned;
}

/// Parts add their runners together, so all must give up, or try other
/// settings, if one does not fit.
static MemoryPlan agreed(const data::Dataset &Data, MemoryPlan Own) {
  if (!Data.Part)
    return Own;
  const Channel::Messages All = Data.Peers->gatherBytes(Own.Shortage);
  auto First = std::ranges::find_if_not(All, std::ranges::empty);
  if (First != All.end())
    Own.Shortage = fmt::format("on part {}, {}", First - All.begin(), *First);
  return Own;
}

bool Session::hasRoomToSpare() {
  // The most that any optimiser keeps.
  StateCopies Copies{.Learned = 4, .Whole = 1};
  Copies.OtherBytes = measure(Copies).Report.Activations;
  return std::ranges::min(peers().gatherOne<int>(
             measure(Copies).Shortage.empty() ? 1 : 0)) == 1;
}

MemoryPlan Session::place(StateCopies Copies) {
  Resident.reset();
  bool Samples = feeds([](const Feeder &Each) { return !Each.collates(); });
  const TaskPlaces &Asked = Shared.Asked;
  bool MustStage = Samples && (Data.Part || Options.FeatureCache ||
                               Asked.StagedFeatures == true);
  MemoryPlan Planned;
  // From the least slowing to the most.
  for (auto [Inference, Features, Embeddings] :
       {std::array{false, false, false},
        {true, false, false},
        {false, true, false},
        {true, true, false},
        {false, false, true},
        {true, false, true},
        {true, true, true}}) {
    if ((Features && !Samples) || (Embeddings && (!Samples || Target.isHost())))
      continue;
    Placement Tried{Inference,
                    MustStage || (Features && Asked.StagedFeatures != false),
                    Asked.OffloadsEmbeddings.value_or(Embeddings),
                    Options.FeatureCache.value_or(0)};
    Placement Before = std::exchange(Shared.Placed, Tried);
    MemoryPlan Next = measure(Copies);
    if (Planned.DevicePeak > 0 && Next.DevicePeak >= Planned.DevicePeak) {
      Shared.Placed = Before;
      continue;
    }
    Planned = std::move(Next);
    if (!Planned.Shortage.empty())
      continue;
    if (Target.isHost())
      break;
    fillSpareMemory(Copies);
    Planned = measure(Copies);
    break;
  }
  return agreed(Data, std::move(Planned));
}

void Session::fillSpareMemory(StateCopies Copies) {
  Placement &Placed = Shared.Placed;
  // Batches whose sizes were measured may grow.
  Copies.OtherBytes += measure(Copies).Report.Activations / 4;
  auto Fits = [&] { return measure(Copies).Shortage.empty(); };
  if (!Placed.StagedFeatures) {
    if (Packed)
      Resident.emplace(Plan, Data, Target, *Packed);
    Placed.BuildsOnDevice = true;
    Placed.BuildsOnDevice = Shared.Asked.BuildsOnDevice != false && Fits();
    if (!Placed.BuildsOnDevice)
      Resident.reset();
    return;
  }
  Placed.CopiesAhead = true;
  Placed.CopiesAhead = Shared.Asked.CopiesAhead != false && Fits();
  for (double Step = 0.5; !Options.FeatureCache && Step > 0.001; Step /= 2) {
    Placed.CachedShare += Step;
    if (!Fits())
      Placed.CachedShare -= Step;
  }
}

std::vector<std::string> Session::describePlacement() const {
  const Placement &Placed = Shared.Placed;
  std::vector<std::string> Lines;
  if (Placed.StagedFeatures && Data.Part && Placed.CachedShare == 0)
    Lines.emplace_back("each batch fetches other parts' features, with no "
                       "cache (--feature-cache)");
  else if (Placed.StagedFeatures && Data.Part)
    Lines.push_back(fmt::format(
        "each batch fetches other parts' features, and a rank caches up to "
        "{:.3g}% of the rows (--feature-cache)",
        100 * Placed.CachedShare));
  else if (Placed.StagedFeatures)
    Lines.push_back(fmt::format(
        "wide node features stay on the host, and each batch's are copied{}; "
        "{:.3g}% of the rows are cached",
        Placed.CopiesAhead ? " during the step before" : "",
        100 * Placed.CachedShare));
  else
    Lines.push_back(std::string("features are ") +
                    (Target.isHost() ? "read in memory" : "on the device"));
  if (const Feeder *Main =
          Runners.empty() ? nullptr : Runners.front().Steps->feeder();
      Main && !Target.isHost())
    Lines.push_back(std::string("batches are built on the ") +
                    (Main->buildsOnDevice() ? "device" : "host"));
  if (!Runners.empty() &&
      Runners.front().Steps->program().Mode == plan::Mode::Lean)
    Lines.emplace_back("edge values are computed again, because storing them "
                       "would leave too little memory");
  if (Placed.OffloadsEmbeddings)
    Lines.emplace_back("per-node parameters stay on the host");
  if (Placed.OffloadsInference)
    Lines.push_back(std::string("whole-graph evaluation keeps its values ") +
                    (Target.isHost() ? "in a scratch file" : "on the host") +
                    ", and goes through them layer by layer");
  return Lines;
}

} // namespace gnnc
