#include "runtime/model/weights/Transfer.h"

#include "runtime/data/EdgeIds.h"
#include "runtime/data/Totals.h"
#include "runtime/feed/MemoryReport.h"
#include "runtime/model/weights/Growth.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

namespace gnnc {
namespace {

struct SavedRows {
  int64_t Count = 0;
  /// For each owned row of the table, its row in the file or -1. Empty if the
  /// file has no ids.
  std::vector<int32_t> Rows;
  /// Those of the table.
  Lazy<data::Names> Ids;
};

/// How one parameter lies in the file.
struct Fit {
  /// Why it cannot be loaded, or nothing.
  std::string Problem;
  const StoredTensor *Tensor = nullptr;
  std::optional<Growth> Grown;
};

class Transfer {
public:
  Transfer(const WeightsFile &File, const plan::Model &Model,
           const data::Dataset &Data, WeightsUse Use)
      : File(File), Model(Model), Data(Data), Use(Use) {}

  Fit fit(const plan::Parameter &Declared);
  void load(const ParameterSlot &Slot, std::span<float> To);
  void remarkOnIds() const;

private:
  const SavedRows &rowsOf(const std::string &Table);
  bool isNeeded(const plan::Parameter &Declared) const;

  const WeightsFile &File;
  const plan::Model &Model;
  const data::Dataset &Data;
  WeightsUse Use;
  std::map<std::string, SavedRows> Matched;
};

const SavedRows &Transfer::rowsOf(const std::string &Table) {
  auto [Found, IsNew] = Matched.try_emplace(Table);
  if (!IsNew)
    return Found->second;
  const data::Table &Now = Data.table(Table);
  const std::optional<data::Names> Ids = File.idsOf(Table);
  if (!Ids)
    return Found->second = {data::wholeRows(Now)};
  const Lazy<data::Names> Own =
      Now.Kind == plan::TableKind::Edges ? data::edgeIds(Data, Now) : Now.Ids;
  std::vector<int32_t> Rows = data::findEach(*Own, *Ids);
  Rows.resize(data::ownedRows(Now));
  return Found->second = {static_cast<int64_t>(Ids->size()), std::move(Rows),
                          Own};
}

/// Any command can measure a field, but only training finds the running
/// statistics of `batch_norm`.
bool Transfer::isNeeded(const plan::Parameter &Declared) const {
  return Declared.Learned ||
         (Use == WeightsUse::Infer &&
          std::ranges::none_of(Model.Standardizations, [&](const auto &Each) {
            return Declared.Name == Each.Mean ||
                   Declared.Name == Each.Deviation;
          }));
}

Fit Transfer::fit(const plan::Parameter &Declared) {
  const std::string Source =
      Declared.Place.empty() ? "the model" : Declared.Place;
  std::vector<int64_t> Shape = Declared.Shape;
  const bool PerNode = !Declared.Table.empty();
  if (PerNode)
    Shape.insert(Shape.begin(), rowsOf(Declared.Table).Count);
  const StoredTensor *Tensor = File.find(Declared.Name);
  if (!Tensor)
    return {isNeeded(Declared)
                ? "is missing; " + Source + " needs it with the shape " +
                      formatShape(Shape)
                : ""};
  if (!Tensor->isFloat())
    return {"has the type " + quote(Tensor->Type) +
            ", not F32, F64, F16 or BF16"};
  if (Tensor->Shape == Shape)
    return {"", Tensor};
  if (!PerNode || (!Tensor->Shape.empty() && Tensor->Shape[0] == Shape[0]))
    if (auto Grown = Growth::find(
            Model, Declared, std::span(Tensor->Shape).subspan(PerNode ? 1 : 0),
            File, /*OfClasses=*/Use != WeightsUse::TrainInPart))
      return {"", Tensor, std::move(Grown)};
  return {"has the shape " + formatShape(Tensor->Shape) + ", but " + Source +
          " needs " + formatShape(Shape)};
}

void Transfer::load(const ParameterSlot &Slot, std::span<float> To) {
  const plan::Parameter &Declared = *Slot.Declared;
  const auto [Problem, Tensor, Grown] = fit(Declared);
  if (!Problem.empty())
    throw Error(fmt::format("{}: {} {}. For a changed model, {}", File.name(),
                            quote(Declared.Name), Problem, PartialAdvice));
  if (!Tensor)
    return;
  const bool PerNode = !Declared.Table.empty();
  if (Use == WeightsUse::Infer && Declared.Learned && (PerNode || Grown))
    std::ranges::fill(To, 0.0F);
  const int64_t Count = PerNode ? Slot.Shape[0] : 1;
  std::span<const int32_t> Rows;
  if (PerNode)
    Rows = rowsOf(Declared.Table).Rows;
  const size_t SavedWidth =
      productOf(std::span(Tensor->Shape).subspan(PerNode ? 1 : 0));
  std::vector<float> Saved(Grown ? SavedWidth : 0);
  for (int32_t Row = 0; Row < Count; ++Row) {
    int64_t From = 0;
    if (PerNode)
      From = Rows.empty() ? data::globalRow(*Slot.Table, Row) : Rows[Row];
    if (From < 0)
      continue;
    const size_t Width = To.size() / Count;
    const std::span<float> Own = To.subspan(Row * Width, Width);
    Tensor->read(From * SavedWidth, Grown ? Saved : Own);
    if (Grown)
      Grown->copy(Saved, Own);
    if (Grown && Use == WeightsUse::Infer)
      Grown->averageNewClasses(Own);
  }
}

void Transfer::remarkOnIds() const {
  for (const auto &[Table, Saved] : Matched) {
    const auto Unseen = Data.Peers->total(std::ranges::count(Saved.Rows, -1));
    if (Unseen == 0)
      continue;
    const data::Table &Nodes = Data.table(Table);
    const std::optional<std::string> Example = data::describeFirst(
        Data, Nodes, [&](int32_t Row) { return Saved.Rows[Row] < 0; },
        [&](int32_t Row) { return (*Saved.Ids)[Row]; });
    const std::string Start = fmt::format(
        "{} of the {} ids of {}, such as {}, are not in the weights; their "
        "parameters ",
        Unseen, data::wholeRows(Nodes), Table, quote(Example.value()));
    if (Use == WeightsUse::Infer)
      warn(Start + "are zeros");
    else
      note(Start + "start afresh");
  }
}

void warnOfUnused(const WeightsFile &File, const plan::Model &Model) {
  std::set<std::string> Unused;
  for (const auto &[Key, Tensor] : File.tensors())
    if (!Key.starts_with(weight_keys::Own))
      Unused.insert(Key);
  for (const plan::Parameter &Declared : Model.Parameters)
    Unused.erase(Declared.Name);
  if (!Unused.empty())
    warn(fmt::format("{}: the model does not use {} of its tensors, such as {}",
                     File.name(), Unused.size(), quote(*Unused.begin())));
}

} // namespace

FreshParameters findMisfits(const WeightsFile &File, const plan::Model &Model,
                            const data::Dataset &Data) {
  Transfer Trial(File, Model, Data, WeightsUse::TrainInPart);
  FreshParameters Misfits;
  for (const plan::Parameter &Declared : Model.Parameters)
    if (!Trial.fit(Declared).Tensor)
      Misfits.insert(Declared.Name);
  return Misfits;
}

Array<float> readSavedRows(const WeightsFile &File, const plan::Model &Model,
                           const plan::Parameter &Declared) {
  const int64_t Count = File.find(Declared.Name)->Shape[0];
  data::Dataset AsSaved;
  AsSaved.Tables.push_back(
      {.Name = Declared.Table,
       .Rows = Count,
       .Ids = File.idsOf(Declared.Table).value_or(data::Names())});
  auto Values = Array<float>::ofRows(Count, productOf(Declared.Shape));
  Transfer(File, Model, AsSaved, WeightsUse::Infer)
      .load({.Declared = &Declared,
             .Shape = {Count},
             .Table = AsSaved.Tables.data()},
            Values.span());
  return Values;
}

bool isWhollyGiven(const WeightsFile &File, const ParameterSlot &Slot,
                   WeightsUse Use, const FreshParameters &Fresh) {
  const plan::Parameter &Declared = *Slot.Declared;
  if (Use == WeightsUse::Infer && Declared.Learned)
    return true;
  const StoredTensor *Tensor = File.find(Declared.Name);
  return Tensor && Tensor->Shape == Slot.Shape && Declared.Table.empty() &&
         !Fresh.contains(Declared.Name);
}

void transferWeights(const WeightsFile &File, const plan::Model &Model,
                     const ParameterLayout &Layout, const data::Dataset &Data,
                     WeightsUse Use, const FreshParameters &Fresh,
                     std::span<float> Flat) {
  Transfer Job(File, Model, Data, Use);
  std::vector<std::string> Listed;
  for (const ParameterSlot &Slot : Layout.Slots) {
    if (Fresh.contains(Slot.Declared->Name))
      Listed.push_back("'" + Slot.Declared->Name + "'");
    else
      Job.load(Slot, Slot.in(Flat));
  }
  if (Use == WeightsUse::TrainInPart)
    note(fmt::format("{} of the {} parameters start afresh{}{}", Listed.size(),
                     Layout.Slots.size(), Listed.empty() ? "" : ": ",
                     fmt::join(Listed, ", ")));
  Job.remarkOnIds();
  warnOfUnused(File, Model);
  File.evict();
}

} // namespace gnnc
