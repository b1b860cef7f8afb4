#include "runtime/session/Session.h"

#include "runtime/exec/FixedRunner.h"
#include "runtime/support/Error.h"
#include "runtime/weights/Initialize.h"

namespace gnnc {
namespace {

data::Dataset loadData(const plan::Plan &Plan, const SessionOptions &Options,
                       const WeightsFile *Given) {
  data::LoadOptions Load{.Labels = Options.Labels};
  if (Options.Labels)
    for (int Table : lossTables(Plan))
      Load.NeedSplit.insert(Plan.Declared.Tables[Table].Name);
  if (Given)
    Load.KnownCategories = Given->categories();
  return data::load(Options.Data, Plan.Declared, Load);
}

} // namespace

Session::Session(const plan::Plan &Plan, std::unique_ptr<Device> Target,
                 SessionOptions Options)
    : Plan(Plan), Target(std::move(Target)), Options(std::move(Options)),
      Given(this->Options.Weights.empty()
                ? nullptr
                : std::make_unique<WeightsFile>(this->Options.Weights)),
      Data(loadData(Plan, this->Options, Given.get())),
      Layout(Plan.Declared, Data), Obstacle(gnnc::batchingObstacle(Plan, Data)),
      Shared{Plan, *this->Target, [this](const plan::Buffer &Buffer) {
               return State->addressOf(Buffer);
             }} {
  Inputs.emplace_back(Plan, Data, device());
}

CategoryNames Session::categories() const {
  CategoryNames Names = Given ? Given->categories() : CategoryNames();
  for (const data::Table &Table : Data.Tables)
    for (const data::Field &Field : Table.Fields)
      if (Field.Kind == plan::FieldKind::Category && Field.Present)
        Names[Table.Name + "." + Field.Name] = Field.CategoryNames;
  return Names;
}

Runner &Session::addRunner(const plan::Program &Program, Coverage Rows,
                           BatchLimits Limits) {
  auto AddFixed = [&](FixedInputs &From) -> Runner & {
    return *Runners.emplace_back(
        std::make_unique<FixedRunner>(Shared, Program, From));
  };
  if (!Obstacle.empty() || (!Limits.any() && Rows != Coverage::Training))
    return AddFixed(Inputs.front());

  if (!Packed)
    Packed.emplace(Data, batchedGraphTable(Plan));
  RowList Graphs = graphsCovering(Plan, Data, *Packed, Rows);
  if (!Limits.any() && std::ssize(Graphs) == Packed->graphCount())
    return AddFixed(Inputs.front());
  if (!Limits.any())
    return AddFixed(
        Inputs.emplace_back(Plan, Data, device(), *Packed, std::move(Graphs)));

  std::optional<uint64_t> Seed;
  if (Rows == Coverage::Training)
    Seed = Options.Seed;
  auto Added = std::make_unique<BatchRunner>(
      Shared, Program, Data, *Packed,
      BatchPlan(Data, *Packed, std::move(Graphs), Limits, Seed));
  Batched.push_back(Added.get());
  return *Runners.emplace_back(std::move(Added));
}

MemoryReport Session::reportMemory(StateCopies Copies) {
  MemoryReport Report;
  Report.Parameters =
      sizeof(float) * ((Copies.Learned * Layout.LearnedFloats) +
                       ((1 + Copies.Whole) * Layout.TotalFloats));
  for (const ParameterSlot &Slot : Layout.Slots)
    Report.Items.push_back({"parameter " + Slot.Declared->Name,
                            Slot.Declared->Place, Slot.Shape,
                            Slot.Count * sizeof(float)});
  for (const auto &Each : Runners)
    Each->reportMemory(Report);
  return Report;
}

Array<float> Session::startingWeights() const {
  Array<float> Flat(Layout.TotalFloats);
  auto IsGiven = [&](const std::string &Name) {
    return Given && Given->has(Name);
  };
  for (const ParameterSlot &Slot : Layout.Slots)
    if (!Given || !Slot.Declared->Learned)
      initialize(Slot, Options.Seed, Slot.in(Flat.span()));
  for (const plan::Standardization &Wanted : Plan.Declared.Standardizations) {
    if (IsGiven(Wanted.Mean) && IsGiven(Wanted.Deviation))
      continue;
    const data::Table &Table = Data.table(Wanted.Table);
    measureField(Table, Table.field(Wanted.Field),
                 Layout.find(Wanted.Mean).in(Flat.span()),
                 Layout.find(Wanted.Deviation).in(Flat.span()));
  }
  if (Given)
    Given->load(Layout, Data, Flat.span());
  return Flat;
}

void Session::load(StateCopies Copies) {
  MemoryReport Report = reportMemory(Copies);
  Report.checkFits(*Target);
  size_t Spare = std::max(Target->freeBytes(), Report.total()) - Report.total();
  State.emplace(*Target, Layout, startingWeights().span(), Copies.Learned > 0);
  Shared.Arena = DeviceBuffer(*Target, Report.Activations, "activations");
  for (const auto &Each : Runners)
    Each->load();
  for (FixedInputs &Each : Inputs)
    Each.finishLoading();

  if (Batched.empty()) {
    for (data::Table &Table : Data.Tables)
      for (data::Field &Field : Table.Fields)
        Field.Floats = {};
  } else if (!Target->isHost()) {
    // The other half is for the libraries, and for batches that grow.
    loadResident(Spare / 2);
  }
}

void Session::loadResident(size_t Budget) {
  std::vector<const plan::Program *> Programs;
  for (const BatchRunner *Each : Batched)
    Programs.push_back(&Each->program());
  Resident.emplace(Plan, Data, *Target, *Packed);
  if (!Resident->load(Programs, Budget)) {
    Resident.reset();
    note("the dataset does not fit on the device, so each batch is copied to "
         "it");
    return;
  }
  for (BatchRunner *Each : Batched)
    Each->useResident(*Resident);
}

} // namespace gnnc
