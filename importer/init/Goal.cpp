#include "importer/init/Goal.h"

#include "importer/infer/Headings.h"
#include "importer/init/Encoders.h"
#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <array>
#include <cmath>

namespace gnnc::importer {
namespace {

template <typename Predicate>
std::vector<Use *> findAll(Recipe &Chosen, Predicate Accepts) {
  std::vector<Use *> Found;
  for (Use &Field : Chosen.Uses)
    if (Field.Values.flaw().empty() && Accepts(Field.Values))
      Found.push_back(&Field);
  return Found;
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

bool isOnEdges(const Summary &Values) {
  return Values.Table->Kind == plan::TableKind::Edges;
}

/// Whether it is called as what people predict is. `churn_score` is not.
bool isNamedOutcome(const Summary &Values) {
  constexpr std::array Outcomes{
      "churn",     "churned",  "churns",    "fraud",   "fraudulent", "outcome",
      "defaulted", "survived", "converted", "clicked", "spam"};
  std::string Plain = data::plainName(Values.Field->Name);
  for (const std::string_view Prefix : {"is_", "is", "has_", "will_"})
    if (Plain.starts_with(Prefix))
      Plain.erase(0, Prefix.size());
  // A node's rating is more often the mean of others.
  return std::ranges::count(Outcomes, Plain) > 0 ||
         (isOnEdges(Values) && (Plain == "rating" || Plain == "stars"));
}

bool isRelation(const Summary &Values) {
  constexpr std::array Words{"rel", "relation", "predicate"};
  return isOnEdges(Values) &&
         Values.Table->SourceTable == Values.Table->DestinationTable &&
         Values.Missing == 0 && Values.Field->Width == 1 && Values.Whole &&
         std::ranges::count(Words, data::plainName(Values.Field->Name)) > 0;
}

/// Gephi's `Label` is a caption, and an edge's weight is seldom the question.
bool couldBeLabel(const Summary &Values) {
  const bool IsCaption =
      Values.hasNames() && std::ssize(Values.Field->CategoryNames) > 2 &&
      std::ssize(Values.Field->CategoryNames) == Values.Present;
  return !IsCaption && !isRelation(Values) && !isIdName(Values.Field->Name) &&
         !(isOnEdges(Values) && hasWord(Values.Field->Name, {"weight"}));
}

bool hasSplit(const Use *Field) {
  return !Field->Values.Table->Splits->empty();
}

/// Null for links.
Use *findLabel(Recipe &Chosen) {
  const auto Among = [&](auto Accepts) {
    return findAll(Chosen, [&](const Summary &Values) {
      return couldBeLabel(Values) && Accepts(Values);
    });
  };
  std::vector<Use *> Found = Among(isNamedLabel);
  std::string Why = "by its name";
  if (Found.empty())
    Found = Among(isNamedOutcome);
  const bool Named = !Found.empty();
  if (!Named && !findAll(Chosen, isRelation).empty())
    return nullptr;
  if (!Named)
    Found = Among([](const Summary &Each) { return Each.Field->Width == 1; });
  if (Found.empty())
    return nullptr;
  const bool BySplit = std::ranges::count_if(Found, hasSplit) == 1;
  if (!BySplit && (!Named || Found.size() > 1))
    throw Error(fmt::format(
        "nothing says what to predict; choose the label among {} with --label "
        "TABLE.FIELD, or predict edges with --links [EDGES]",
        listUses(Found)));
  Use *Label = BySplit ? *std::ranges::find_if(Found, hasSplit) : Found.front();
  if (!Named || Found.size() > 1)
    Why = "as the only candidate in a table that has a split";
  Chosen.Reasons.push_back(fmt::format(
      "The label is {}, {}; --label sets another, and --links predicts edges",
      Label->path(), Why));
  return Label;
}

void chooseLinks(const std::optional<std::string> &Asked, Recipe &Chosen) {
  const std::string Name = Asked.value_or("");
  const std::vector<Use *> Relations = findAll(Chosen, isRelation);
  std::vector<std::string> All;
  std::vector<const data::Table *> Found;
  for (const data::Table &Table : Chosen.Data.Tables) {
    if (Table.Kind != plan::TableKind::Edges || Table.Rows == 0)
      continue;
    All.push_back(Table.Name);
    if (Name.empty() || data::namesMatch(Name, Table.Name))
      Found.push_back(&Table);
  }
  if (All.empty())
    throw Error("the data has no edges and no field that could be a label, so "
                "there is nothing to learn");
  const auto IsSplit = [](const auto *Table) {
    return !Table->Splits->empty();
  };
  if (std::ranges::any_of(Found, IsSplit))
    std::erase_if(Found, std::not_fn(IsSplit));
  if (Found.size() != 1)
    throw Error(fmt::format(
        "{}; choose among {} with --links EDGES, or a label with --label",
        Found.empty() ? "there are no edges " + quote(Name)
                      : "nothing says which edges to predict",
        data::listNames(All)));
  Chosen.Target = Found.front();
  for (Use *Field : Relations)
    if (Field->Values.Table == Chosen.Target && Chosen.Relation == nullptr)
      Chosen.Relation = Field;
  if (Chosen.Relation != nullptr) {
    Chosen.Relation->Kind = Use::Role::Category;
    declareCategory(*Chosen.Relation,
                    Chosen.Relation->Values.Least < 0 ||
                        Chosen.Relation->Values.Most > Summary::MostDistinct);
  } else if (!Asked) {
    Chosen.Reasons.emplace_back("No field looks like a label, so this model "
                                "predicts links; --label sets one");
  }
}

Task taskFor(const Summary &Label) {
  constexpr size_t FewClasses = 20, MostClasses = 1000;
  const bool Binary = Label.Whole && Label.Least >= 0 && Label.Most <= 1;
  if (Label.Field->Width > 1)
    return Binary ? Task::Flags : Task::Regression;
  if (Label.hasNames() || (Label.Whole && Label.Distinct == 2))
    return Task::Classes;
  if (!Label.Whole || isAmountName(Label.Field->Name))
    return Task::Regression;
  const auto Distinct = static_cast<double>(Label.Distinct);
  // Class numbers start near 0 and leave few gaps; counts and years do not.
  const bool Numbered = Label.Least >= -1 && Label.Most < Distinct * 1.25 &&
                        Label.Distinct <= MostClasses;
  const bool Few = Label.Distinct <= FewClasses &&
                   Distinct * 2 <= static_cast<double>(Label.Present);
  return Numbered || Few ? Task::Classes : Task::Regression;
}

/// The label with those cells emptied that say that there is none, and their
/// spellings. At least two classes remain.
std::vector<std::string> emptyMarkedCells(const Summary &Values,
                                          data::Field &Label) {
  std::vector<std::string> Markers, Names;
  std::vector<int32_t> Numbers;
  for (const std::string &Name : Label.CategoryNames) {
    const bool Marks = data::isMissing(Name) ||
                       std::ranges::count(std::array{"-1", "?", "unknown",
                                                     "unlabeled", "unlabelled"},
                                          data::lowered(Name)) > 0;
    Numbers.push_back(Marks ? data::NoCategory
                            : static_cast<int32_t>(Names.size()));
    (Marks ? Markers : Names).push_back(Name);
  }
  if (Values.hasNames() ? Markers.empty() || Names.size() < 2
                        : Values.Least != -1 || Values.Distinct < 3)
    return {};
  Array<int32_t> Classes(static_cast<size_t>(Values.Table->Rows));
  for (size_t Row = 0; Row < Classes.size(); ++Row) {
    const double Value = Values.valueAt(Row, 0);
    Classes[Row] = Value >= 0 ? static_cast<int32_t>(Value) : data::NoCategory;
    if (Value >= 0 && !Numbers.empty())
      Classes[Row] = Numbers[static_cast<size_t>(Value)];
  }
  Label = {.Name = Label.Name,
           .Kind = plan::FieldKind::Category,
           .Categories = std::move(Classes),
           .CategoryNames = std::move(Names)};
  return Markers.empty() ? std::vector<std::string>{"-1"} : Markers;
}

void useAsLabel(Use &Label, Recipe &Chosen) {
  Summary &Values = Label.Values;
  if (Values.Field->Dated || Values.Infinite || Values.Present == 0)
    throw Error(
        fmt::format("{} cannot be a label ({})", Label.path(), Values.flaw()));
  Chosen.Label = &Label;
  Chosen.Target = Values.Table;
  Chosen.Goal = taskFor(Values);
  Label.Kind = Use::Role::Label;
  Label.Remark = "the label";
  if (Chosen.Goal != Task::Classes)
    return;
  data::Table &Table = Chosen.Data.Tables[Chosen.positionOf(*Values.Table)];
  data::Field &Field =
      Table.Fields[static_cast<size_t>(Values.Field - Table.Fields.data())];
  if (const auto Markers = emptyMarkedCells(Values, Field); !Markers.empty()) {
    std::ranges::copy(
        Markers, std::back_inserter(
                     Chosen.originOf(Table).FieldStyles[Field.Name].Missing));
    Chosen.Reasons.push_back(
        fmt::format("In {}, {} means no label; if it is a class, remove "
                    "`missing` and add one to the classes",
                    Label.path(), data::listNames(Markers)));
    Values = summarize(Table, Field);
  }
  // Numbering the values as names leaves no class unused.
  const bool Gaps = Values.Most + 1 > static_cast<double>(Values.Distinct);
  declareCategory(Label, Values.Least < 0 || Gaps);
}

} // namespace

bool isLabelName(std::string_view Name) {
  constexpr std::array Words{"y",      "label",   "labels",
                             "target", "targets", "class"};
  const std::string Plain = data::plainName(Name);
  return std::ranges::count(Words, Plain) > 0 || Plain.ends_with("_label") ||
         Plain.starts_with("label_");
}

bool isNamedLabel(const Summary &Values) {
  return isLabelName(Values.Field->Name) && !isCoordinate(Values);
}

void chooseGoal(const InitOptions &Options, Recipe &Chosen) {
  Use *Label = nullptr;
  if (!Options.Label.empty())
    Label = &findUse(Chosen, "--label", Options.Label);
  else if (!Options.Links)
    Label = findLabel(Chosen);
  if (Label != nullptr)
    useAsLabel(*Label, Chosen);
  else
    chooseLinks(Options.Links, Chosen);
}

void measureLabel(std::span<const data::Split> Splits, Recipe &Chosen) {
  Summary &Values = Chosen.Label->Values;
  Values.measure(Splits);
  // A trainer numbers the classes that it meets in byte order.
  std::map<std::pair<std::string, double>, double> Counts;
  const bool ByName = Chosen.Label->Declared.Names;
  for (size_t Row = 0; Row < static_cast<size_t>(Values.Table->Rows); ++Row) {
    const double Value = Values.valueAt(Row, 0);
    if (std::isnan(Value) ||
        (!Splits.empty() && Splits[Row] != data::Split::Train))
      continue;
    ++Chosen.TrainingRows;
    if (Chosen.Goal == Task::Classes)
      ++Counts[{ByName && !Values.hasNames() ? fmt::format("{}", Value) : "",
                Value}];
  }
  for (const auto &[Class, Count] : Counts) {
    if (!ByName)
      Chosen.Shares.resize(static_cast<size_t>(Class.second));
    Chosen.Shares.push_back(Count / static_cast<double>(Chosen.TrainingRows));
  }
  if (Chosen.Goal == Task::Classes)
    Chosen.Shares.resize(
        static_cast<size_t>(Chosen.Label->Declared.Categories));
  else if (Chosen.Goal == Task::Flags)
    for (const Moments &Column : Values.Columns)
      Chosen.Shares.push_back(Column.Mean);
}

} // namespace gnnc::importer
