#include "runtime/session/Session.h"

#include "runtime/data/load/Load.h"
#include "runtime/exec/FixedRunner.h"
#include "runtime/links/EdgeLabels.h"
#include "runtime/session/Categories.h"
#include "runtime/session/Encodings.h"
#include "runtime/session/TimeBound.h"
#include "runtime/stream/StreamRunner.h"
#include "runtime/support/Error.h"
#include "runtime/weights/Initialize.h"

namespace gnnc {
namespace {

data::Dataset readData(const plan::Plan &Plan, const SessionOptions &Options,
                       const WeightsFile *Given) {
  data::LoadOptions Load{.Labels = Options.Labels,
                         .ScoredTable = Plan.Declared.Scored.Table};
  if (Options.Labels)
    for (int Table : lossTables(Plan))
      Load.NeedSplit.insert(Plan.Declared.Tables[Table].Name);
  Load.KnownCategories = knownSpellings(Plan.Declared, Given, Options.Use);
  Load.SplitTime = Options.SplitTime;
  Load.FindDates = !Options.Time.empty();
  return data::load(Options.Data, Plan.Declared, Load);
}

data::Dataset loadData(const plan::Plan &Plan, const SessionOptions &Options,
                       const WeightsFile *Given) {
  data::Dataset Data =
      Options.LoadedData ? *Options.LoadedData : readData(Plan, Options, Given);
  checkTimes(Plan, Data, Options.Time);
  hideCopiedLabels(Plan, Data, Options.Time);
  applyBound(Plan, Data, Options.Time);
  return Data;
}

/// A CPU step keeps its threads busy, and one of them builds the next batch. A
/// GPU leaves them all free.
int countPreparers(const Device &Target, int Threads) {
  constexpr int Most = 8;
  return Target.isHost() ? std::min(Threads / 6, Most)
                         : std::clamp(Threads - 1, 1, Most);
}

} // namespace

Session::Session(const plan::Plan &Plan, Device &Target,
                 std::unique_ptr<Ranks> Peers, SessionOptions Options)
    : Plan(Plan), Target(Target), Options(std::move(Options)),
      Given(this->Options.Weights),
      Data(loadData(Plan, this->Options, Given.get())),
      Fresh(settleCategories(Plan, Data, Given.get(), this->Options.Use,
                             this->Options.Labels, this->Options.Time)),
      Layout(Plan.Declared, Data), Obstacle(gnnc::batchingObstacle(Plan, Data)),
      Shared{Plan, Target,
             [this](const plan::Buffer &Buffer) {
               return State->addressOf(Buffer);
             },
             std::move(Peers), countPreparers(Target, this->Options.Threads)},
      Whole(Plan, Data, Target) {
  if (!Plan.Declared.Scored.Table.empty())
    Links.emplace(Plan, Data, this->Options.Time);
  settleEncodings(Plan, Data, links(), Given.get(), this->Options.Use,
                  this->Options.Time, Fresh);
}

data::Vocabularies Session::categories() const {
  return vocabulariesOf(Data, Given.get(), Options.Use);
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

Runner &Session::add(Added New) {
  New.Steps->sumAcrossRanks(peers().Place.Size);
  return *Runners.emplace_back(std::move(New)).Steps;
}

Runner &Session::addFixed(const plan::Program &Program,
                          std::unique_ptr<Structure> Rows) {
  Added New;
  if (Rows)
    New.Own = std::make_unique<FixedInputs>(std::move(Rows), Target);
  New.Steps = std::make_unique<FixedRunner>(Shared, Program,
                                            New.Own ? *New.Own : Whole);
  return add(std::move(New));
}

Runner &Session::addFixed(const plan::Program &Program, RowList Graphs) {
  Added New;
  New.Own = std::make_unique<FixedInputs>(Plan, Data, Target, packed(),
                                          std::move(Graphs));
  New.Steps = std::make_unique<FixedRunner>(Shared, Program, *New.Own);
  return add(std::move(New));
}

Runner &Session::addBatched(const plan::Program &Program, BatchPlan Batches) {
  auto Made = std::make_unique<BatchRunner>(Shared, Program, Data, packed(),
                                            std::move(Batches));
  BatchRunner *Batched = Made.get();
  return add({.Steps = std::move(Made), .Batched = Batched});
}

Runner &Session::addStream(const plan::Program &Program,
                           std::unique_ptr<BatchSource> Source) {
  return add({.Steps = std::make_unique<StreamRunner>(Shared, Program,
                                                      std::move(Source), Whole),
              .Streams = true});
}

void Session::remove(const Runner &Unwanted) {
  Runners.remove_if(
      [&](const Added &Each) { return Each.Steps.get() == &Unwanted; });
}

void Session::removeRunners() { Runners.clear(); }

Array<float> Session::startingWeights() const {
  Array<float> Flat(Layout.TotalFloats);
  for (const ParameterSlot &Slot : Layout.Slots)
    if (!Given || !isWhollyGiven(*Given, Slot, Options.Use, Fresh))
      initialize(Slot, Options.Seed, Slot.in(Flat.span()));
  for (const plan::Standardization &Wanted : Plan.Declared.Standardizations) {
    if (isGiven(Wanted, Given.get(), Fresh))
      continue;
    const data::Table &Table = Data.table(Wanted.Table);
    measureField(Table, Table.field(Wanted.Field),
                 rowsInTrainingTime(Plan, Data, Table, Options.Time),
                 Layout.find(Wanted.Mean).in(Flat.span()),
                 Layout.find(Wanted.Deviation).in(Flat.span()));
  }
  if (Given)
    transferWeights(*Given, Plan.Declared, Layout, Data, Options.Use, Fresh,
                    Flat.span());
  return Flat;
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
  if (Placed.FarInference || Placed.StagedFeatures || Placed.FarEmbeddings)
    for (const std::string &Line : describePlacement())
      note(Line);
  State.emplace(Target, Layout, startingWeights().span(), Copies.Learned > 0,
                Placed.FarEmbeddings, peers().Place.Size);
  if (size_t Bytes = Planned.Report.Activations; Bytes > 0)
    Shared.Arena = DeviceBuffer(Target, Bytes - paddedSize(0), "activations");
  if (Resident)
    Resident->load(batchedPrograms());
  for (Added &Each : Runners) {
    if (Resident && Each.Batched)
      Each.Batched->useResident(*Resident);
    Each.Steps->load();
  }
  notePeakHostBytes();
  Whole.finishLoading();
  for (Added &Each : Runners)
    if (Each.Own)
      Each.Own->finishLoading();
  if (std::ranges::none_of(Runners, [](const Added &Each) {
        return Each.Batched || Each.Streams;
      }))
    for (data::Table &Table : Data.Tables)
      for (auto *Fields : {&Table.Fields, &Table.Views})
        for (data::Field &Field : *Fields) {
          Field.Floats = Field.Empty = {};
          Field.Rest = {};
        }
}

} // namespace gnnc
