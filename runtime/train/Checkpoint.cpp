#include "runtime/train/Checkpoint.h"

#include "runtime/abi/SharedJson.h"
#include "runtime/data/Shards.h"
#include "runtime/data/Times.h"
#include "runtime/support/Error.h"

#include <nlohmann/json.hpp>

#include <cmath>

namespace gnnc {

static void to_json(nlohmann::json &Json, const Scores::Entry &Entry) {
  Json = {Entry.Name, Entry.Value};
}

static void from_json(const nlohmann::json &Json, Scores::Entry &Entry) {
  Entry = {Json.at(0), Json.at(1).is_null() ? NAN : Json.at(1).get<double>()};
}

// These names are the format.
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(Scores, Entries)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(BestEpoch, Monitor, Chosen,
                                                HigherIsBetter, Epoch, Line,
                                                Reviewed, Unjudged)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE_WITH_DEFAULT(TrainingState, LossScale,
                                                Batches, Updates, Skipped,
                                                CalmUpdates, LossTotal,
                                                FirstDecay, SecondDecay,
                                                Weightless, LatelyWeightless)
NLOHMANN_DEFINE_TYPE_NON_INTRUSIVE(RunState, Epoch, Batch, Seconds,
                                   SkippedBefore, OnDevice, Stalled, Cuts, Best,
                                   Log, Outline, Precision, Tables, Settings,
                                   Seed)

static constexpr const char *CheckpointVersionKey = "gnnc.checkpoint_version";
static constexpr const char *CheckpointVersion = "2";
static constexpr const char *StateKey = "gnnc.checkpoint";
/// Dataset::StoreHash, unless it is 0.
static constexpr const char *StoreKey = "gnnc.store";

void writeCheckpoint(const std::filesystem::path &Path, Session &Model,
                     const RunState &State,
                     std::span<const SavedBuffer> Buffers,
                     const WeightsWriter &Writer) {
  const ParameterLayout &Layout = Model.layout();
  std::vector<std::vector<float>> Scratch(Buffers.size());
  std::vector<NamedTensor> Tensors;
  for (size_t I = 0; I < Buffers.size(); ++I) {
    auto [Prefix, Values, HasStatistics] = Buffers[I];
    if (Values == 0)
      continue;
    std::span<const float> Flat = viewOnHost(
        Model.device(), Values,
        HasStatistics ? Layout.TotalFloats : Layout.LearnedFloats, Scratch[I]);
    for (const ParameterSlot &Slot : Layout.Slots)
      if (HasStatistics || Slot.Declared->Learned)
        Tensors.push_back(wholeTensor(Prefix + Slot.Declared->Name, Slot,
                                      Model.dataset(), Flat));
  }
  TensorMetadata Further = {{CheckpointVersionKey, CheckpointVersion},
                            {StateKey, plan::jsonText(nlohmann::json(State))}};
  if (const uint64_t Store = Model.dataset().StoreHash; Store != 0)
    Further[StoreKey] = std::to_string(Store);
  Writer.write(Path, std::move(Tensors), std::move(Further));
}

Checkpoint::Checkpoint(const std::filesystem::path &Path)
    : Name(Path.string()), Mapped(Path),
      Parsed(parseWeights(Mapped.bytes(), Name)) {
  Mapped.evict(Mapped.bytes());
  const std::string &Version = Parsed.Metadata[CheckpointVersionKey];
  IsVersionOne = Version == "1";
  if (!IsVersionOne && Version != CheckpointVersion)
    refuse("it is in checkpoint format " + quote(Version) +
           ", and this trainer reads formats up to " + CheckpointVersion);
  try {
    State = nlohmann::json::parse(Parsed.Metadata[StateKey]).get<RunState>();
  } catch (const nlohmann::json::exception &Problem) {
    refuse(std::string("it is damaged: ") + Problem.what());
  }
  const BestEpoch &Best = State.Best;
  if (State.Epoch < 1 || State.Batch < 0 ||
      (Best.Epoch != 0 && !Best.Line.find(Best.Monitor)))
    refuse("it is damaged: its position is impossible");
}

void Checkpoint::refuse(const std::string &Why) const {
  throw Error("cannot resume from " + Name + ": " + Why);
}

// Version 1 hashed the model and the tables with nothing hidden from the
// network, so where something now is, the hashes differ though the user has
// changed nothing.

static bool showsTargets(const plan::Model &Model) {
  return std::ranges::any_of(Model.Tables, [](const plan::Table &Table) {
    return std::ranges::any_of(Table.Fields, [](const plan::Field &Field) {
      return Field.Shown != plan::Shown::Never;
    });
  });
}

/// A release may also reword a standard layer.
static bool inOneStandardFile(const plan::Operation &Old,
                              const plan::Operation &New) {
  return Old.Place.starts_with("std/") &&
         New.Place.starts_with(Old.Place.substr(0, Old.Place.find(':')));
}

static bool mayHideCells(const plan::Table &Declared, const data::Table &Rows) {
  auto IsUndated = [](const data::Field &Field) {
    return std::ranges::count(Field.Times->span(), data::NoTime) > 0;
  };
  auto LeavesFillOut = [](const plan::Field &Field) {
    return Field.ShownFill.has_value();
  };
  return Rows.MayHideCells || std::ranges::any_of(Rows.Fields, IsUndated) ||
         std::ranges::any_of(Declared.Fields, LeavesFillOut);
}

void Checkpoint::checkModel(const plan::Plan &Plan) const {
  if (State.Precision != Plan.Precision)
    refuse("the run is in " + State.Precision + ", and this trainer in " +
           Plan.Precision + "; start a new run with --weights");
  if (IsVersionOne && showsTargets(Plan.Declared))
    return;
  auto [Old, New] =
      std::ranges::mismatch(State.Outline, Plan.Outline, {},
                            &plan::Operation::Hash, &plan::Operation::Hash);
  if (IsVersionOne && Old != State.Outline.end() && New != Plan.Outline.end() &&
      inOneStandardFile(*Old, *New))
    return;
  auto Describe = [](auto Op, const std::vector<plan::Operation> &All) {
    return Op == All.end() ? std::string("nothing more")
                           : "`" + Op->Summary + "` at " + Op->Place;
  };
  if (Old != State.Outline.end() || New != Plan.Outline.end())
    refuse("the model has changed: the run had " +
           Describe(Old, State.Outline) + ", where this trainer has " +
           Describe(New, Plan.Outline));
}

void Checkpoint::checkTables(const Session &Model, const RunState &Now) const {
  for (const plan::Table &Declared : Model.plan().Declared.Tables) {
    const std::string &Table = Declared.Name;
    if (IsVersionOne && mayHideCells(Declared, Model.dataset().table(Table)))
      continue;
    if (!State.Tables.contains(Table) ||
        State.Tables.at(Table) != Now.Tables.at(Table))
      refuse("the data's table " + quote(Table) +
             " has changed; start a new run with --weights");
  }
}

void Checkpoint::checkStore(const data::Dataset &Data) const {
  auto Found = Parsed.Metadata.find(StoreKey);
  if (Found == Parsed.Metadata.end())
    refuse("it does not say that its data was a store, so these parts cannot "
           "be told to hold the same; resume it once on their store, or start "
           "a new run with --weights");
  if (Found->second != std::to_string(Data.StoreHash))
    refuse("the data is neither the run's store nor a cut of it; start a new "
           "run with --weights");
}

void Checkpoint::checkRun(const Session &Model, const RunState &Now) const {
  // These say what the saved position and moments mean.
  std::vector<std::string> Kept = {
      "optimizer",  "batch_size", "batch_graphs", "batch_nodes", "batch_edges",
      "accumulate", "monitor",    "betas",        "ema_decay",   "fold"};
  const bool GoesByStore =
      Model.dataset().Part ||
      (State.Tables.empty() && Parsed.Metadata.contains(StoreKey));
  // It changes the splits, which the store's hash does not show.
  if (GoesByStore)
    Kept.emplace_back("time");
  if (State.Seed != Now.Seed)
    refuse("the run has --seed " + std::to_string(State.Seed));
  for (const std::string &Key : Kept) {
    auto ValueIn = [&](const std::vector<plan::Setting> &All) {
      auto Found = std::ranges::find(All, Key, &plan::Setting::Key);
      return Found == All.end() ? std::string("its default") : Found->Value;
    };
    if (ValueIn(State.Settings) != ValueIn(Now.Settings))
      refuse("the run has " + ValueIn(State.Settings) + " for " + flagFor(Key) +
             ", not " + ValueIn(Now.Settings));
  }
  if (GoesByStore)
    checkStore(Model.dataset());
  else
    checkTables(Model, Now);
}

RunState Checkpoint::stateFor(const Session &Model, const RunState &Now) const {
  RunState Next = State;
  Next.Outline = Now.Outline;
  Next.Tables = Now.Tables;
  Next.Settings = Now.Settings;
  if (IsVersionOne &&
      (State.Tables != Now.Tables || showsTargets(Model.plan().Declared))) {
    note("the run began with an earlier release, which hid less from the "
         "model, so its scores so far do not count towards the best epoch");
    Next.Best.forgetScores();
  }
  return Next;
}

/// The rows of ids that the data lacks follow a table's own.
static bool startsWithSlot(std::vector<int64_t> Shape,
                           const ParameterSlot &Slot) {
  if (Slot.Table && !Shape.empty())
    Shape[0] = std::min(Shape[0], data::wholeRows(*Slot.Table));
  return Shape == Slot.wholeShape();
}

void Checkpoint::restore(Session &Model, const SavedBuffer &Into) const {
  std::vector<float> Values;
  for (const ParameterSlot &Slot : Model.layout().Slots) {
    if (Into.Values == 0 || !(Into.HasStatistics || Slot.Declared->Learned))
      continue;
    auto Found = Parsed.Tensors.find(Into.Prefix + Slot.Declared->Name);
    if (Found == Parsed.Tensors.end() || !Found->second.isFloat() ||
        !startsWithSlot(Found->second.Shape, Slot))
      refuse("it is damaged: it lacks " +
             quote(Into.Prefix + Slot.Declared->Name));
    Values.resize(Slot.Count);
    if (!Slot.isDivided())
      Found->second.read(0, Values);
    for (int32_t Row = 0; Slot.isDivided() && Row < Slot.Shape[0]; ++Row) {
      const size_t Width = Slot.Count / Slot.Shape[0];
      Found->second.read(data::globalRow(*Slot.Table, Row) * Width,
                         std::span(Values).subspan(Row * Width, Width));
    }
    Model.device().upload(Into.Values + (Slot.Offset * sizeof(float)),
                          Values.data(), Slot.Count * sizeof(float));
    Mapped.evict(Found->second.Bytes);
  }
}

} // namespace gnnc
