#include "importer/init/Recipe.h"

#include "importer/init/Encoders.h"
#include "importer/init/Giveaways.h"
#include "importer/init/Goal.h"
#include "importer/init/Routes.h"
#include "importer/init/Splitting.h"
#include "importer/init/Timing.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/data/tables/Origins.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::importer {
namespace {

bool isForeignKey(const Use &Field, const plan::Model &Block) {
  return std::ranges::any_of(Block.Tables, [&](const plan::Table &Edges) {
    const std::vector<std::string> &Key = Edges.Origin.ForeignKey;
    return Edges.Source == Field.Values.Table->Name && Key.size() == 1 &&
           data::namesMatch(Key.front(), Field.Declared.Name);
  });
}

/// Predictions for a table that has no key then carry the entity that each row
/// is about, and its time.
void keyByEntity(Recipe &Chosen) {
  const data::Table &Task = *Chosen.Target;
  plan::TableOrigin &Origin = Chosen.originOf(Task);
  const Use *Bound = Chosen.Bound;
  if (Task.Kind != plan::TableKind::Nodes || !Task.Ids->areRowNumbers() ||
      (Bound != nullptr && Bound->Values.Missing > 0))
    return;
  for (const plan::Table &Set : Chosen.Block.Tables)
    if (Set.Destination == Task.Name ||
        (Set.Source == Task.Name && Set.Origin.ForeignKey.empty()))
      return;
  for (const data::Table &Edges : Chosen.Data.Tables) {
    std::vector<std::string> Key = Chosen.originOf(Edges).ForeignKey;
    if (Key.empty() || &Chosen.at(Edges.SourceTable) != &Task ||
        Edges.Rows != Task.Rows)
      continue;
    std::vector<std::pair<data::NodeId, double>> Pairs;
    for (const data::NodeId Entity : *Edges.Destinations)
      Pairs.emplace_back(Entity, Bound != nullptr
                                     ? Bound->Values.valueAt(Pairs.size(), 0)
                                     : 0);
    std::ranges::sort(Pairs);
    if (Bound != nullptr)
      Key.push_back(data::headingOf(Origin, Bound->Declared.Name));
    if (std::ranges::adjacent_find(Pairs) == Pairs.end() &&
        (Bound == nullptr || isTaskTable(Chosen)))
      Origin.Columns.try_emplace("id", Key);
  }
}

void chooseInputs(Recipe &Chosen,
                  std::span<const Lazy<Array<data::Split>>> Splits) {
  // Each input is a line of the model, so many belong in one wide field.
  constexpr int MostInputs = 64;
  std::map<const data::Table *, int> Inputs;
  for (Use &Field : Chosen.Uses) {
    if (Field.Kind != Use::Role::Unused)
      continue;
    const data::Table &Table = *Field.Values.Table;
    if (isNamedLabel(Field.Values) && Field.Values.flaw().empty())
      Field.Remark = "may be a label, which an input must not give away";
    else if (isForeignKey(Field, Chosen.Block))
      Field.Remark = "a foreign key";
    else if (Inputs[&Table] == MostInputs)
      Field.Remark = "too many fields; columns called x_0, x_1, ... make one";
    else
      chooseEncoder(Field, Splits[Chosen.positionOf(Table)]->span());
    Inputs[&Table] += Field.isInput() ? 1 : 0;
  }
}

} // namespace

const Use *Recipe::timeOf(const data::Table &Table) const {
  const auto Found = std::ranges::find_if(Uses, [&](const Use &Field) {
    return Field.Values.Table == &Table && Field.Kind == Use::Role::Time;
  });
  return Found == Uses.end() ? nullptr : &*Found;
}

std::string listUses(std::span<Use *const> Uses) {
  std::vector<std::string> Paths;
  for (const Use *Field : Uses)
    Paths.push_back(Field->path());
  return data::listNames(Paths);
}

Use &findUse(Recipe &Chosen, std::string_view Flag, const std::string &Name) {
  const std::string Plain = data::plainName(Name);
  std::vector<Use *> All, Found;
  for (Use &Field : Chosen.Uses) {
    All.push_back(&Field);
    if (Plain == data::plainName(Field.path()) ||
        Plain == data::plainName(Field.Declared.Name))
      Found.push_back(&Field);
  }
  if (Found.size() > 1)
    throw Error(fmt::format("{} {} could be any of {}", Flag, quote(Name),
                            listUses(Found)));
  if (Found.empty())
    throw Error(
        fmt::format("{} {} is not a field of the data; the fields are {}", Flag,
                    quote(Name), listUses(All)));
  return *Found.front();
}

std::unique_ptr<Recipe> chooseRecipe(const data::Dataset &Data,
                                     plan::Model Block,
                                     const InitOptions &Options) {
  auto Chosen = std::make_unique<Recipe>(Recipe{Data, std::move(Block)});
  for (data::Table &Table : Chosen->Data.Tables) {
    Table.Fields.reserve(Table.Fields.size() + 1);
    for (const data::Field &Field : Table.Fields)
      Chosen->Uses.push_back(
          {.Values = summarize(Table, Field),
           .Declared = {.Name = Field.Name, .Shape = {Field.Width}}});
  }
  chooseGoal(Options, *Chosen);
  chooseTimes(Options, *Chosen);
  keyByEntity(*Chosen);
  // The numbers that the model is given must owe nothing to held-out rows.
  const auto Splits = findSplits(*Chosen);
  chooseInputs(*Chosen, Splits);
  if (Chosen->Label != nullptr) {
    const auto Own = Splits[Chosen->positionOf(*Chosen->Target)]->span();
    measureLabel(Own, *Chosen);
    dropGiveaways(Own, *Chosen);
  }
  return Chosen;
}

} // namespace gnnc::importer
