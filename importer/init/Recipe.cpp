#include "importer/init/Recipe.h"

#include "importer/init/Giveaways.h"
#include "importer/init/Splitting.h"
#include "importer/init/Timing.h"
#include "runtime/data/formats/Rows.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <array>

namespace gnnc::importer {
namespace {

std::vector<std::string> pathsOf(std::span<const Use> Uses,
                                 std::span<const size_t> Positions) {
  std::vector<std::string> Paths;
  for (const size_t Position : Positions)
    Paths.push_back(Uses[Position].Values.path());
  return Paths;
}

template <typename Predicate>
std::vector<size_t> findAll(std::span<const Use> Uses, Predicate Accept) {
  std::vector<size_t> Found;
  for (size_t I = 0; I < Uses.size(); ++I)
    if (Accept(Uses[I].Values))
      Found.push_back(I);
  return Found;
}

size_t findLabel(std::span<const Use> Uses, const std::string &Label) {
  const size_t Found = findUse(Uses, "--label", Label);
  const Summary &Values = Uses[Found].Values;
  if (Values.Field->Dated || Values.Infinite || Values.Present == 0)
    throw Error(
        fmt::format("{} cannot be a label ({})", Values.path(), Values.flaw()));
  return Found;
}

/// A greater rank is a likelier label. Of equals, the last column wins.
auto rankAsLabel(const Summary &Values) {
  const std::string Name = data::plainName(Values.Field->Name);
  const bool Fewest = Values.Whole && Values.Distinct == 2;
  return std::tuple(isLabelName(Name), !Values.Table->Splits->empty(),
                    -static_cast<int>(Values.Table->Kind), Name == "y", Fewest);
}

/// Beside a lone "x", "y" is a coordinate.
bool isCoordinate(const Summary &Values) {
  const auto Has = [&](std::string_view Name) {
    return std::ranges::any_of(
        Values.Table->Fields, [&](const data::Field &Other) {
          return Other.Width == 1 && data::plainName(Other.Name) == Name;
        });
  };
  return data::plainName(Values.Field->Name) == "y" && Has("x") &&
         (Has("z") || Has("label") || Has("class") || Has("target"));
}

bool isNamedLabel(const Summary &Values) {
  return isLabelName(Values.Field->Name) && !isCoordinate(Values);
}

bool isRelation(const Summary &Values) {
  constexpr std::array Words{"rel", "relation", "predicate"};
  const data::Table &Edges = *Values.Table;
  return Edges.Kind == plan::TableKind::Edges &&
         Edges.SourceTable == Edges.DestinationTable && Values.flaw().empty() &&
         Values.Missing == 0 && Values.Field->Width == 1 && Values.Whole &&
         std::ranges::count(Words, data::plainName(Values.Field->Name)) > 0;
}

std::optional<size_t> guessLabel(Recipe &Result) {
  const std::span<const Use> Uses = Result.Uses;
  std::vector<size_t> Choices = findAll(Uses, [](const Summary &Values) {
    return Values.flaw().empty() && isNamedLabel(Values);
  });
  const bool Named = !Choices.empty();
  if (const auto Relations = findAll(Uses, isRelation);
      !Named && !Relations.empty()) {
    Result.Relation = Relations.front();
    return std::nullopt;
  }
  if (!Named)
    Choices = findAll(Uses, [](const Summary &Values) {
      return Values.flaw().empty() && Values.Field->Width == 1;
    });
  if (Choices.empty()) {
    Result.Guess = "No field looks like a label, so this model predicts links";
    return std::nullopt;
  }
  const size_t Best = *std::ranges::max_element(Choices, {}, [&](size_t I) {
    return std::pair(rankAsLabel(Uses[I].Values), I);
  });
  std::erase(Choices, Best);
  if (!Named || !Choices.empty())
    Result.Guess = "Guessed that the label is " + Uses[Best].Values.path();
  if (!Choices.empty())
    Result.Guess += ", and not " + data::listNames(pathsOf(Uses, Choices));
  return Best;
}

Task taskFor(const Summary &Label) {
  constexpr size_t FewClasses = 20, MostClasses = 1000;
  const bool Binary = Label.Whole && Label.Least >= 0 && Label.Most <= 1;
  if (Label.Field->Width > 1)
    return Binary ? Task::Flags : Task::Regression;
  const auto Distinct = static_cast<double>(Label.Distinct);
  // Class numbers start near 0 and leave few gaps; counts and years do not.
  const bool Numbered = Label.Least >= -1 && Label.Most < Distinct * 1.25 &&
                        Label.Distinct <= MostClasses;
  const bool Few = Label.Distinct <= FewClasses &&
                   (Label.Distinct == 2 ||
                    Distinct * 2 <= static_cast<double>(Label.Present));
  return Label.hasNames() || (Label.Whole && (Numbered || Few))
             ? Task::Classes
             : Task::Regression;
}

void declareCategory(Use &Chosen, bool ByName) {
  const Summary &Values = Chosen.Values;
  Chosen.Declared.Kind = plan::FieldKind::Category;
  Chosen.Declared.Names = ByName || Values.hasNames();
  double Count = Values.Most + 1;
  // Past `MostDistinct` the values are not counted, so they are bounded.
  if (ByName && !Values.hasNames())
    Count = Values.Distinct <= Summary::MostDistinct
                ? static_cast<double>(Values.Distinct)
                : std::min(Count - Values.Least,
                           static_cast<double>(Values.Present));
  Chosen.Declared.Categories = static_cast<int64_t>(Count);
}

void useAsLabel(Use &Chosen, Task Goal) {
  const Summary &Values = Chosen.Values;
  Chosen.Kind = Use::Role::Label;
  Chosen.Remark = "the label";
  if (Goal != Task::Classes)
    return;
  // Numbering the values as names leaves no class unused.
  const bool Gaps = Values.Most + 1 > static_cast<double>(Values.Distinct);
  declareCategory(Chosen, Values.Least < 0 || (Gaps && Values.Missing == 0) ||
                              Values.Most > Summary::MostDistinct);
}

void useAsRelation(Use &Chosen) {
  Chosen.Kind = Use::Role::Category;
  declareCategory(Chosen, Chosen.Values.Least < 0 ||
                              Chosen.Values.Most > Summary::MostDistinct);
}

void useAsInput(Use &Chosen) {
  constexpr double MostEmbedded = 128, Moderate = 8;
  const Summary &Values = Chosen.Values;
  const bool Scalar = Values.Field->Width == 1;
  if (Values.hasNames() || (Scalar && Values.Whole && Values.Least >= 0 &&
                            Values.Most < MostEmbedded)) {
    Chosen.Kind = Use::Role::Category;
    declareCategory(Chosen, false);
    if (Values.Missing > 0) {
      Chosen.Declared.Fill = static_cast<double>(Chosen.Declared.Categories++);
      Chosen.Remark = "empty cells get a category of their own";
    }
    return;
  }
  const bool Scaled =
      !Scalar && std::max(-Values.Least, Values.Most) <= Moderate;
  Chosen.Kind = Scaled ? Use::Role::Raw : Use::Role::Standardized;
  if (Values.Missing > 0) {
    Chosen.Declared.Fill = 0;
    Chosen.Remark = Scalar ? "empty cells get the mean" : "empty cells get 0";
  }
}

/// The numbers that the model is given must owe nothing to held-out rows.
void useTrainingRows(const data::Dataset &Data, Recipe &Chosen) {
  const auto Splits = findSplits(Data, Chosen);
  const auto SplitsOf = [&](const Use &Field) {
    return Splits[static_cast<size_t>(Field.Values.Table - Data.Tables.data())]
        ->span();
  };
  for (Use &Field : Chosen.Uses) {
    const bool TakesMean = Field.Kind == Use::Role::Standardized &&
                           Field.Declared.Fill &&
                           Field.Values.Field->Width == 1;
    if (TakesMean || Field.Kind == Use::Role::Label)
      Field.Values.measure(SplitsOf(Field));
    if (TakesMean)
      Field.Declared.Fill = Field.Values.Mean;
  }
  if (Chosen.Goal != Task::Links)
    dropGiveaways(Data, SplitsOf(Chosen.Uses[Chosen.Label]), Chosen);
}

} // namespace

bool isLabelName(std::string_view Name) {
  constexpr std::array Words{"y",      "label",   "labels",
                             "target", "targets", "class"};
  const std::string Plain = data::plainName(Name);
  return std::ranges::count(Words, Plain) > 0 || Plain.ends_with("_label") ||
         Plain.starts_with("label_");
}

size_t findUse(std::span<const Use> Uses, std::string_view Flag,
               const std::string &Name) {
  const std::string Plain = data::plainName(Name);
  const std::vector<size_t> Found = findAll(Uses, [&](const Summary &Values) {
    return Plain == data::plainName(Values.path()) ||
           Plain == data::plainName(Values.Field->Name);
  });
  if (Found.size() > 1)
    throw Error(fmt::format("{} {} could be any of {}", Flag, quote(Name),
                            data::listNames(pathsOf(Uses, Found))));
  if (Found.empty())
    throw Error(fmt::format(
        "{} {} is not a field of the data; the fields are {}", Flag,
        quote(Name), data::listNames(pathsOf(Uses, findAll(Uses, [](auto &) {
                                               return true;
                                             })))));
  return Found.front();
}

const data::Table *targetOf(const data::Dataset &Data, const Recipe &Chosen) {
  if (Chosen.Goal != Task::Links)
    return Chosen.Uses[Chosen.Label].Values.Table;
  if (Chosen.Relation)
    return Chosen.Uses[*Chosen.Relation].Values.Table;
  const auto Found =
      std::ranges::find_if(Data.Tables, [](const data::Table &Each) {
        return Each.Kind == plan::TableKind::Edges && Each.Rows > 0;
      });
  return Found == Data.Tables.end() ? nullptr : &*Found;
}

Recipe chooseRecipe(const data::Dataset &Data, const InitOptions &Options) {
  const std::string &Label = Options.Label;
  Recipe Result;
  for (const data::Table &Table : Data.Tables)
    for (const data::Field &Field : Table.Fields)
      Result.Uses.push_back(
          {.Values = summarize(Table, Field),
           .Declared = {.Name = Field.Name, .Shape = {Field.Width}}});
  const std::optional<size_t> Chosen =
      Label.empty() ? guessLabel(Result) : findLabel(Result.Uses, Label);
  if (Chosen) {
    Result.Label = *Chosen;
    Result.Goal = taskFor(Result.Uses[*Chosen].Values);
  }
  // Each input is a line of the model, so many belong in one wide field.
  constexpr int MostInputs = 64;
  std::map<const data::Table *, int> Inputs;
  for (size_t I = 0; I < Result.Uses.size(); ++I) {
    Use &Field = Result.Uses[I];
    if (I == Chosen)
      useAsLabel(Field, Result.Goal);
    else if (I == Result.Relation)
      useAsRelation(Field);
    else if (!Field.Values.flaw().empty())
      Field.Remark = Field.Values.flaw();
    else if (isNamedLabel(Field.Values))
      Field.Remark = "may be a label, which an input must not give away";
    else if (++Inputs[Field.Values.Table] > MostInputs)
      Field.Remark = "too many fields; columns called x_0, x_1, ... make one";
    else
      useAsInput(Field);
  }
  chooseTimes(Data, Options, Result);
  useTrainingRows(Data, Result);
  return Result;
}

} // namespace gnnc::importer
