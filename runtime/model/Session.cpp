#include "runtime/model/Session.h"

#include "runtime/data/load/Load.h"
#include "runtime/model/Categories.h"
#include "runtime/model/Encodings.h"
#include "runtime/model/TimeBound.h"
#include "runtime/model/weights/Initialize.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

namespace gnnc {
namespace {

data::Dataset readData(const plan::Plan &Plan, const SessionOptions &Options,
                       Ranks &Peers) {
  data::LoadOptions Load{.Labels = Options.Labels,
                         .ScoredTable = Plan.Declared.Scored.Table};
  if (Options.Labels)
    for (int Table : lossTables(Plan))
      Load.NeedSplit.insert(Plan.Declared.Tables[Table].Name);
  Load.KnownCategories =
      knownSpellings(Plan.Declared, Options.Weights.get(), Options.Use);
  Load.SplitTime = Options.SplitTime;
  Load.FindDates = !Options.Time.empty();
  Load.Peers = Peers.openChannel();
  return data::load(Options.Data, Plan.Declared, Load, Options.Fold);
}

data::Dataset loadData(const plan::Plan &Plan, const SessionOptions &Options,
                       Ranks &Peers, ChangedMirrors &Mirrors) {
  data::Dataset Data =
      Options.LoadedData ? *Options.LoadedData : readData(Plan, Options, Peers);
  checkTimes(Plan, Data, Options.Time);
  Mirrors.Labels = hideCopiedLabels(Plan, Data, Options.Time);
  Mirrors.Dated = applyBound(Plan, Data, Options.Time);
  return Data;
}

} // namespace

Session::Session(const plan::Plan &Plan, Device &Target,
                 std::shared_ptr<Ranks> Peers, SessionOptions Chosen)
    : Plan(Plan), Target(Target), Options(std::move(Chosen)),
      Data(loadData(Plan, Options, *Peers, Mirrors)),
      Fresh(settleCategories(Plan, Data, givenWeights(), Options.Use,
                             Options.Labels, Options.Time)),
      Layout(Plan.Declared, Data), Obstacle(gnnc::batchingObstacle(Plan, Data)),
      Shared{Plan,
             Target,
             [this](const plan::Buffer &Buffer) {
               return State->addressOf(Buffer);
             },
             std::move(Peers),
             BuildThreads::usualCount(Target.isHost(), Options.Threads),
             Options.MemoryLimit},
      Whole(std::make_unique<Structure>(Plan, Data), Target) {
  if (!Plan.Declared.Scored.Table.empty())
    Links.emplace(Plan, Data, Options.Time);
  settleEncodings(Plan, Data, links(), givenWeights(), Options.Use,
                  Options.Time, Fresh);
}

data::Vocabularies Session::categories() const {
  return vocabulariesOf(Data, givenWeights(), Options.Use);
}

const PackedGraphs &Session::packed() {
  if (!Packed)
    Packed.emplace(Data, batchedGraphTable(Plan));
  return *Packed;
}

std::shared_ptr<Neighbourhoods> Session::neighbourhoods() {
  std::shared_ptr<Neighbourhoods> Held = Neighbours.lock();
  if (!Held)
    Neighbours = Held =
        std::make_shared<Neighbourhoods>(Plan, Data, links(), Options.Time);
  return Held;
}

const Skeleton &Session::skeleton() {
  return Known ? *Known : Known.emplace(Plan, Data, links(), Options.Time);
}

std::unique_ptr<BatchSource>
Session::collate(const plan::Program &Program,
                 const std::shared_ptr<BatchOrder> &Batches, RowSpan Graphs) {
  return batchesOfGraphs(Plan, Program, Data, packed(), Batches, Graphs,
                         links(), Resident);
}

Runner &Session::addFixed(const plan::Program &Program,
                          std::unique_ptr<Structure> Rows) {
  auto Own =
      Rows ? std::make_unique<FixedInputs>(std::move(Rows), Target) : nullptr;
  auto Steps = std::make_unique<Runner>(Shared, Program, Own ? *Own : Whole);
  return *Runners.emplace_back(std::move(Own), std::move(Steps)).Steps;
}

Runner &Session::addBatched(const plan::Program &Program,
                            std::unique_ptr<BatchSource> Source) {
  return *Runners
              .emplace_back(nullptr,
                            std::make_unique<Runner>(Shared, Program, Whole,
                                                     std::move(Source)))
              .Steps;
}

bool Session::feeds(const std::function<bool(const Feeder &)> &Accepts) const {
  return std::ranges::any_of(Runners, [&](const Added &Each) {
    return Each.Steps->feeder() && Accepts(*Each.Steps->feeder());
  });
}

void Session::remove(const Runner &Unwanted) {
  Runners.remove_if(
      [&](const Added &Each) { return Each.Steps.get() == &Unwanted; });
}

void Session::removeRunners() { Runners.clear(); }

Array<float> Session::startingWeights() const {
  const WeightsFile *Given = givenWeights();
  Array<float> Flat(Layout.TotalFloats);
  for (const ParameterSlot &Slot : Layout.Slots)
    if (!Given || !isWhollyGiven(*Given, Slot, Options.Use, Fresh))
      initialize(Slot, Options.Seed, Slot.in(Flat.span()));
  for (const plan::Standardization &Wanted : Plan.Declared.Standardizations) {
    if (isGiven(Wanted, Given, Fresh))
      continue;
    const data::Table &Table = Data.table(Wanted.Table);
    measureField(Data, Table, Table.field(Wanted.Field),
                 rowsInTrainingTime(Plan, Data, Table, Options.Time),
                 Layout.find(Wanted.Mean).in(Flat.span()),
                 Layout.find(Wanted.Deviation).in(Flat.span()));
  }
  if (Given)
    transferWeights(*Given, Plan.Declared, Layout, Data, Options.Use, Fresh,
                    Flat.span());
  return Flat;
}

int64_t Session::startingEpoch() const {
  const WeightsFile *Weights = givenWeights();
  int64_t Epoch = 1;
  const std::string *Text =
      Weights ? Weights->metadata(weight_keys::Epoch) : nullptr;
  if (Text && !parseExactly(*Text, Epoch))
    throw Error(Weights->name() + ": its epoch, " + quote(*Text) +
                ", is not a whole number");
  return Epoch;
}

size_t Session::notePeakHostBytes() {
  size_t Now = heapBytes() + (Target.isHost() ? Target.HeldBytes : 0);
  return PeakHostBytes = std::max(PeakHostBytes, Now);
}

void Session::load(StateCopies Copies) {
  MemoryPlan Planned = place(Copies);
  if (!Planned.Shortage.empty())
    throw Error(Planned.Shortage +
                "\nUse smaller widths or batches, or compile "
                "with --precision bf16.");
  const Placement &Placed = Shared.Placed;
  if (Placed.OffloadsInference || Placed.StagedFeatures ||
      Placed.OffloadsEmbeddings)
    for (const std::string &Line : describePlacement())
      note(Line);
  State.emplace(Target, Layout, startingWeights().span(), Copies.Learned > 0,
                Placed.OffloadsEmbeddings, peers().Self.Size);
  State->setStep(Options.Seed, 0, startingEpoch());
  if (size_t Bytes = Planned.Report.Activations; Bytes > 0)
    Shared.Arena = DeviceBuffer(Target, Bytes - paddedSize(0), "activations");
  if (!Target.isHost() && !Links && Shared.Asked.BuildsOnDevice != false &&
      feeds([](const Feeder &Each) {
        return Each.collates() && !Each.buildsOnDevice();
      }))
    note("the dataset does not fit on the device, so each batch is copied to "
         "it");
  if (Resident)
    Resident->load();
  for (Added &Each : Runners)
    Each.Steps->load();
  notePeakHostBytes();
  Whole.finishLoading();
  for (Added &Each : Runners)
    if (Each.Own)
      Each.Own->finishLoading();
  if (!feeds([](const Feeder &) { return true; }))
    for (data::Table &Table : Data.Tables)
      for (auto *Fields : {&Table.Fields, &Table.Views})
        for (data::Field &Field : *Fields) {
          Field.Floats = Field.Empty = {};
          Field.Rest = {};
        }
}

} // namespace gnnc
