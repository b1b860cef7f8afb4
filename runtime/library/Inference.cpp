#include "runtime/library/Inference.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/infer/predict/Prediction.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"
#include "runtime/train/CarriedTime.h"

namespace gnnc {
namespace {

int parseThreads(std::string_view Text) {
  int Count = 0;
  if (!parseExactly(Text, Count) || Count < 1 || Count > MaxThreads)
    throw UsageError("threads is a number from 1 to " +
                     std::to_string(MaxThreads) + ", not " + quote(Text));
  return Count;
}

/// Per-node parameters can be checked only when their rows are known.
void checkSharedParameters(const WeightsFile &Weights,
                           const plan::Model &Model) {
  plan::Model Shared = Model;
  std::erase_if(Shared.Parameters, [](const plan::Parameter &Each) {
    return !Each.Table.empty();
  });
  const data::Dataset Empty = data::emptyDataset(Model);
  const ParameterLayout Layout(Shared, Empty);
  transferWeights(Weights, Model, Layout, Empty, WeightsUse::Infer, {},
                  Array<float>(Layout.TotalFloats).span());
}

Inference::Output keep(OutputValues &From, Structure &Whole) {
  const plan::Plan &Plan = Whole.plan();
  const bool IsBuilt = !From.Result->Ends.empty();
  Inference::Output Kept{
      std::move(From.Values), static_cast<size_t>(From.Width),
      IsBuilt || (From.Set != plan::None && isEdgeSet(Plan, From.Set))};
  if (!Kept.OnEdges)
    return Kept;
  RowSpan Sources = IsBuilt ? From.Sources : Whole.listedEnds(From.Set, true),
          Ends =
              IsBuilt ? From.Destinations : Whole.listedEnds(From.Set, false);
  Kept.Sources.assign(Sources.begin(), Sources.end());
  Kept.Destinations.assign(Ends.begin(), Ends.end());
  if (plan::findNamed(Plan.Outputs, From.Result->Name)->Reversed)
    std::swap(Kept.Sources, Kept.Destinations);
  return Kept;
}

} // namespace

void Inference::setOption(std::string_view Name, std::string_view Value) {
  if (Name == "threads") {
    Threads = parseThreads(Value);
    if (Target && Target->isHost())
      Target.reset();
  } else if (Name == "time") {
    if (!findTimeField(Compiled.plan(), std::string(Value)))
      throw UsageError(
          "time is a time field of the first loss's set, or none, not " +
          quote(Value));
    TimeFlag = {{"time", "", std::string(Value)}};
  } else if (Name != "device") {
    throw UsageError("there is no option " + quote(Name) +
                     "; the options are device, threads and time");
  } else if (Value == "cpu") {
    Target.reset();
  } else if (Value != "cuda") {
    throw UsageError("device is cpu or cuda, not " + quote(Value));
  } else if (Compiled.ptx().empty()) {
    throw Error("this library was compiled without CUDA");
  } else if (!Target || Target->isHost()) {
    Target = openCudaDevice(Compiled.plan(), Compiled.ptx());
  }
}

void Inference::loadWeights(const std::filesystem::path &Path) {
  const std::filesystem::path File = WeightsFile::resolve(Path);
  setWeights(File, readWholeFile(File));
}

void Inference::setWeights(std::string Origin, std::string Bytes) {
  const plan::Model &Model = Compiled.plan().Declared;
  auto Given =
      std::make_shared<WeightsFile>(std::move(Origin), std::move(Bytes));
  checkSharedParameters(*Given, Model);
  std::set<std::string> Named;
  for (const plan::Parameter &Each : Model.Parameters) {
    const plan::Table *Table = plan::findNamed(Model.Tables, Each.Table);
    if (!Table)
      continue;
    for (const std::string &Set :
         Table->Kind == plan::TableKind::Edges
             ? std::set{Table->Source, Table->Destination}
             : std::set{Table->Name})
      if (auto Ids = Named.contains(Set) ? std::nullopt : Given->idsOf(Set);
          Ids && !Ids->areRowNumbers())
        Named.insert(Set);
  }
  data::Vocabularies Names = Given->vocabularies();
  if (!std::ranges::equal(Names, Categories, [](auto &New, auto &Old) {
        return New.first == Old.first && New.second.Names == Old.second.Names;
      }))
    Data.forgetNames();
  Categories = std::move(Names);
  NeedIds = std::move(Named);
  Weights = std::move(Given);
}

std::span<const std::string> Inference::namesOf(std::string_view Field) const {
  auto Found = Categories.find(Data.categoryKey(Field));
  return Found == Categories.end() ? std::span<const std::string>()
                                   : Found->second.Names;
}

void Inference::predict() {
  Outputs.clear();
  const plan::Plan &Plan = Compiled.plan();
  if (!Weights && !Plan.Declared.Parameters.empty())
    throw UsageError("no weights have been loaded");
  data::Dataset Arrays = Data.dataset();
  assumeTimeUnit(Plan, Weights.get(), Arrays);
  const std::optional<data::Table> Pairs = Data.pairs(Arrays);
  for (const std::string &Set : NeedIds)
    if (!Data.hasIds(Set))
      throw UsageError("the weights know the rows of " + Set +
                       " by their ids; call set_ids");

  if (Threads == 0)
    Threads = defaultThreadCount();
  if (!Target)
    Target = openCpuDevice(Compiled, Threads);
  std::vector<plan::Setting> Flags = TimeFlag;
  // Every edge is taken, so a model's `sample` must not ask for a bound.
  Flags.push_back({"sample", "", "uniform"});
  if (Weights)
    addCarriedTime(Plan, *Weights, /*TrainsAnew=*/false, Flags);
  const Batching Wanted = Settings(Plan, Flags).Batch;
  Session Model(Plan, *Target, std::make_unique<Ranks>(RankInJob{0, 1}),
                {.Labels = false,
                 .Threads = Threads,
                 .LoadedData = &Arrays,
                 .Weights = Weights,
                 .Time = Wanted.Time});
  decltype(Outputs) Computed;
  predictInMemory(Model, Wanted, Pairs ? &*Pairs : nullptr,
                  [&](std::vector<OutputValues> All, Structure &Whole) {
                    for (OutputValues &Each : All)
                      Computed[Each.Result->Name] = keep(Each, Whole);
                  });
  Outputs = std::move(Computed);
}

const Inference::Output &Inference::output(std::string_view Name) const {
  if (auto Found = Outputs.find(Name); Found != Outputs.end())
    return Found->second;
  std::string Names;
  for (const plan::Output &Each : Compiled.plan().Outputs) {
    if (Each.Name == Name)
      throw UsageError("there is no prediction to read; call predict");
    Names += (Names.empty() ? "" : ", ") + Each.Name;
  }
  throw UsageError("the model has no output " + quote(Name) + "; it has " +
                   (Names.empty() ? "none" : Names));
}

} // namespace gnnc
