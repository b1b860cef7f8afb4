#include "runtime/library/Inference.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Times.h"
#include "runtime/data/store/Store.h"
#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/infer/predict/Prediction.h"
#include "runtime/infer/serve/Ranking.h"
#include "runtime/library/Description.h"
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

/// The system would end the process before an allocation failed.
void checkStoreFits(const std::filesystem::path &Path) {
  const std::optional<std::filesystem::path> File = data::findStore(Path);
  const size_t Bytes = File ? file_size(*File) : 0;
  if (const size_t Free = availableMemory(); Bytes > Free)
    throw Error(Path.string() + ": an open store is held in memory, and this " +
                "one has " + formatBytes(Bytes) + ", but only " +
                formatBytes(Free) + " are free");
}

} // namespace

void Inference::checkNoStore(std::string_view What) const {
  if (Store)
    throw UsageError(std::string(What) +
                     " before the store is opened, so make a new handle");
}

void Inference::checkWeights() const {
  if (!Weights && !Compiled->plan().Declared.Parameters.empty())
    throw UsageError("no weights have been loaded");
}

void Inference::setOption(std::string_view Name, std::string_view Value) {
  Serving.reset();
  if (Name == "threads") {
    Threads = parseThreads(Value);
    if (Target && Target->isHost())
      Target.reset();
  } else if (Name == "time") {
    checkNoStore("the time bound is set");
    if (!findTimeField(Compiled->plan(), std::string(Value)))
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
  } else if (Compiled->ptx().empty()) {
    throw Error("this library was compiled without CUDA");
  } else if (!Target || Target->isHost()) {
    Target = openCudaDevice(Compiled->plan(), Compiled->ptx());
  }
}

void Inference::loadWeights(const std::filesystem::path &Path) {
  const std::filesystem::path File = WeightsFile::resolve(Path);
  setWeights(File, readWholeFile(File));
}

void Inference::setWeights(std::string Origin, std::string Bytes) {
  checkNoStore("weights are loaded");
  const plan::Model &Model = Compiled->plan().Declared;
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
  auto Names = std::make_shared<NamesByField>();
  for (const auto &[Field, Known] : Given->vocabularies())
    Names->emplace(Field, Known.Names);
  if (!std::ranges::equal(*Names, *Categories, [](auto &New, auto &Old) {
        return New.first == Old.first &&
               std::ranges::equal(New.second.all(), Old.second.all());
      }))
    Data.forgetNames();
  Categories = std::move(Names);
  NeedIds = std::move(Named);
  Weights = std::move(Given);
}

const CategoryNames &Inference::namesOf(std::string_view Field) const {
  auto Found = Categories->find(Data.categoryKey(Field));
  return Found == Categories->end() ? NoNames : Found->second;
}

std::string Inference::describe() const {
  return describeInterface(Compiled->plan(),
                           Store && data::holdsDates(Store->dataset()));
}

Batching Inference::batching() const {
  std::vector<plan::Setting> Flags = TimeFlag;
  // Every edge is taken, so a model's `sample` must not ask for a bound.
  Flags.push_back({"sample", "", "uniform"});
  if (Weights)
    addCarriedTime(Compiled->plan(), *Weights, /*TrainsAnew=*/false, Flags);
  return Settings(Compiled->plan(), Flags).Batch;
}

void Inference::predict() {
  Outputs.clear();
  const plan::Plan &Plan = Compiled->plan();
  if (Store)
    throw UsageError("a store is open; call score, score_pairs or top_k");
  checkWeights();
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
    Target = openCpuDevice(*Compiled, Threads);
  const Batching Wanted = batching();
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

void Inference::openStore(const std::filesystem::path &Path) {
  checkWeights();
  checkStoreFits(Path);
  auto Opened = std::make_shared<const serve::OpenStore>(
      Compiled->plan(), SessionOptions{.Data = Path,
                                       .Labels = false,
                                       .Weights = Weights,
                                       .Time = batching().Time});
  checkTimeUnit(Opened->session());
  // The store's names have the weights' numbers, and go on after them.
  auto Names = std::make_shared<NamesByField>();
  for (const data::Table &Table : Opened->session().dataset().Tables)
    for (const data::Field &Field : Table.Fields)
      if (Field.Kind == plan::FieldKind::Category)
        Names->emplace(Table.Name + "." + Field.Name, Field.CategoryNames);
  for (const auto &[Field, Known] :
       Weights ? Weights->vocabularies() : data::Vocabularies())
    Names->try_emplace(Field, Known.Names);
  Categories = std::move(Names);
  adoptStore(std::move(Opened));
}

void Inference::shareStore(const Inference &Other) {
  if (!Other.Store)
    throw UsageError("the other handle has no open store");
  Weights = Other.Weights;
  Categories = Other.Categories;
  TimeFlag = Other.TimeFlag;
  adoptStore(Other.Store);
}

void Inference::adoptStore(std::shared_ptr<const serve::OpenStore> Opened) {
  Serving.reset();
  Outputs.clear();
  Store = std::move(Opened);
  clear();
}

const serve::OpenStore &Inference::store() const {
  if (!Store)
    throw UsageError("no store is open; call open_store or share_store");
  return *Store;
}

// A request is too small to repay waking other threads.
serve::Scorer &Inference::scorer() {
  Outputs.clear();
  const serve::OpenStore &Opened = store();
  if (!Target)
    Target = openCpuDevice(*Compiled, std::max(Threads, 1));
  return Serving ? *Serving : Serving.emplace(Opened, *Target);
}

void Inference::keepAnswer(serve::Answer Computed) {
  const plan::Plan &Plan = Compiled->plan();
  for (OutputValues &Each : Computed) {
    Output &Kept = Outputs[Each.Result->Name] = {
        std::move(Each.Values),
        static_cast<size_t>(Each.Width),
        isEdgeSet(Plan, Each.Set),
        {Each.Sources.begin(), Each.Sources.end()},
        {Each.Destinations.begin(), Each.Destinations.end()}};
    if (plan::findNamed(Plan.Outputs, Each.Result->Name)->Reversed)
      std::swap(Kept.Sources, Kept.Destinations);
  }
}

void Inference::score(std::string_view Set, GivenData::Integers Rows) {
  serve::Scorer &Model = scorer();
  const int Table = Data.table(Set);
  const RowList Asked = Data.checkedRows(Table, Rows);
  keepAnswer(Model.scoreRows({*Store, Data.added()}, Table, Asked));
}

void Inference::scorePairs() {
  serve::Scorer &Model = scorer();
  keepAnswer(Model.scorePairs({*Store, Data.added()}, Data.askedPairs()));
}

void Inference::rankLinks(GivenData::Integers Sources, size_t Count) {
  serve::Scorer &Model = scorer();
  const LinkData *Links = Store->session().links();
  if (!Links)
    throw UsageError("the model scores no pairs, so it has no links to rank");
  const RowList Asked = Data.checkedRows(Links->endTable(true), Sources);
  serve::RankedLinks Found = serve::rankLinks(
      Model, {*Store, Data.added()}, Asked,
      static_cast<int64_t>(std::min<size_t>(Count, INT64_MAX)));
  keepAnswer(std::move(Found.Outputs));
  for (const auto &[Field, Values] : Found.Categories) {
    Output &Kept = Outputs["pairs(" + Links->all().Name + ")." + Field];
    for (const int32_t Value : Values)
      Kept.Values.append(static_cast<float>(Value));
  }
}

const Inference::Output &Inference::output(std::string_view Name) const {
  if (auto Found = Outputs.find(Name); Found != Outputs.end())
    return Found->second;
  std::string Names;
  for (const plan::Output &Each : Compiled->plan().Outputs) {
    if (Each.Name == Name)
      throw UsageError(Store ? "the latest call did not give the output " +
                                   quote(Name) + "; score the set that it is on"
                             : "there is no prediction to read; call predict");
    Names += (Names.empty() ? "" : ", ") + Each.Name;
  }
  throw UsageError("the model has no output " + quote(Name) + "; it has " +
                   (Names.empty() ? "none" : Names));
}

} // namespace gnnc
