#include "runtime/model/Categories.h"

#include "runtime/abi/SetInfo.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Views.h"
#include "runtime/feed/structure/PackedGraphs.h"
#include "runtime/model/TimeBound.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc {
namespace {

using data::Vocabulary;

/// One category field of the data.
struct CategoryColumn {
  int Table;
  const plan::Field &Declared;
  data::Field &Values;
  /// "table.field".
  std::string Key;
  /// The parameters with an axis that stands for it.
  std::vector<const plan::Parameter *> Parameters;
};

std::vector<CategoryColumn> listColumns(const plan::Model &Model,
                                        data::Dataset &Data) {
  std::vector<CategoryColumn> Columns;
  std::map<std::string, std::vector<const plan::Parameter *>> ByKey;
  for (const plan::Parameter &Each : Model.Parameters)
    for (const plan::CategoryPart &Part : Each.Categories)
      ByKey[Part.Table + "." + Part.Field].push_back(&Each);
  for (int Table = 0; Table < std::ssize(Model.Tables); ++Table) {
    for (const plan::Field &Declared : Model.Tables[Table].Fields) {
      data::Field *Found =
          plan::findNamed(Data.Tables[Table].Fields, Declared.Name);
      const std::string Key = Model.Tables[Table].Name + "." + Declared.Name;
      if (Declared.Kind == plan::FieldKind::Category && Found)
        Columns.push_back({Table, Declared, *Found, Key, ByKey[Key]});
    }
  }
  return Columns;
}

/// The rows whose category can reach a training step. Any other row's may be
/// unseen, and so a training program never needs that value.
data::RowFilter rowsThatTrainingReads(const plan::Plan &Plan,
                                      const data::Dataset &Data,
                                      const CategoryColumn &Of,
                                      const std::string &Time) {
  const data::Table &Table = Data.Tables[Of.Table];
  if (data::hasSplit(Data, Table) &&
      (Of.Declared.Label || Of.Declared.StaysInRow ||
       Table.Name == Plan.Declared.Scored.Table))
    return [Splits = Table.Splits->span()](int64_t Row) {
      return Splits[Row] == data::Split::Train;
    };
  if (const int Graphs = graphTableOf(Plan.Declared, Of.Table);
      Graphs != plan::None && Plan.Declared.Scored.Table.empty() &&
      !data::onAnyRank(*Data.Peers,
                       !PackedGraphs::obstacle(Data, Graphs).empty()))
    if (const data::Field *Counted = Table.findField(plan::CountedField))
      return [Ones = Counted->Floats->span()](int64_t Row) {
        // A row in the halo is left to its owner.
        return Row < std::ssize(Ones) && Ones[Row] != 0;
      };
  return rowsInTrainingTime(Plan, Data, Table, Time);
}

/// A class that only held-out rows have is still a class. A category that picks
/// nothing learned loses nothing by a lack of training.
bool needsNoTraining(const CategoryColumn &Of) {
  return Of.Declared.Label || Of.Parameters.empty();
}

size_t countNewNames(const CategoryColumn &Of, const Vocabulary &Known) {
  const std::set<std::string_view> Old(Known.Names.begin(), Known.Names.end());
  return std::ranges::count_if(Of.Values.CategoryNames,
                               [&](auto &Name) { return !Old.contains(Name); });
}

/// The least bound with room for the names of the weights and of the data.
int64_t boundFor(const CategoryColumn &Of, const Vocabulary &Known) {
  const auto Named = std::ranges::count_if(
      Known.Names, [](const std::string &Name) { return !Name.empty(); });
  return Named + static_cast<int64_t>(countNewNames(Of, Known));
}

[[noreturn]] void refuseBound(const CategoryColumn &Of, int64_t Needed,
                              bool FromWeights) {
  throw Error(fmt::format(
      "{}: the model declares `{}`, which has no room for all the names of the "
      "data{}; write `category({}, names)`{}",
      Of.Key, data::describe(Of.Declared),
      FromWeights ? " and of the weights" : "", Needed,
      FromWeights ? fmt::format(", and the weights will grow. To drop their "
                                "names instead, {}",
                                PartialAdvice)
                  : ""));
}

bool differsInKind(const CategoryColumn &Of, const Vocabulary &Known) {
  const bool KnowsNothing =
      !Known.Trained.empty() && std::ranges::count(Known.Trained, true) == 0;
  return Known.Names.empty() && !KnowsNothing &&
         !Of.Values.CategoryNames.empty();
}

/// Whether a run with partial weights keeps a vocabulary.
bool stillFits(const CategoryColumn &Of, const Vocabulary &Known,
               const FreshParameters &Misfits) {
  const auto IsMisfit = [&](const plan::Parameter *Each) {
    return Misfits.contains(Each->Name);
  };
  if (differsInKind(Of, Known))
    return false;
  if (Of.Declared.Label)
    return std::ranges::none_of(Of.Parameters, IsMisfit) &&
           countNewNames(Of, Known) == 0 &&
           Known.Names.empty() == Of.Values.CategoryNames.empty();
  return boundFor(Of, Known) <= Of.Declared.Categories &&
         (Of.Parameters.empty() ||
          !std::ranges::all_of(Of.Parameters, IsMisfit));
}

void settleForTraining(Channel &Peers, const CategoryColumn &Of,
                       const Vocabulary *Known, const data::RowFilter &IsRead) {
  const int64_t Bound = Of.Declared.Categories;
  const int64_t Needed = boundFor(Of, Known ? *Known : Vocabulary());
  data::Field &Values = Of.Values;
  data::numberCategories(Peers, Values, Of.Declared, Known, IsRead);
  // Empty cells may take a number that no name has.
  int64_t Used = 0;
  for (int64_t Row = 0; Row < std::ssize(*Values.Categories) &&
                        std::ssize(Values.CategoryNames) > Bound;
       ++Row)
    if (needsNoTraining(Of) || IsRead(Row))
      Used = std::max<int64_t>(Used, (*Values.Categories)[Row] + 1);
  if (std::max(Needed, data::greatestOfAll(Peers, Used)) > Bound)
    refuseBound(Of, std::ssize(Values.CategoryNames), Known != nullptr);
  if (!needsNoTraining(Of))
    return;
  const std::vector<std::string> &Names = Values.CategoryNames;
  for (int64_t I = 0; I < Bound; ++I)
    if (Names.empty() || (I < std::ssize(Names) && !Names[I].empty()) ||
        I == data::emptyCategory(Names, Of.Declared))
      Values.Trained[I] = true;
}

/// A loss has no value for a class that has no score.
void checkClasses(const data::Dataset &Data, const CategoryColumn &Of) {
  const data::Table &Table = Data.Tables[Of.Table];
  const std::span<const int32_t> All = Of.Values.Categories->span();
  const std::span<const data::Split> Splits = Table.Splits->span();
  const std::vector<std::string> &Names = Of.Values.CategoryNames;
  const auto IsUnscored = [&](int32_t Row) {
    return All[Row] != data::NoCategory &&
           !data::isTrained(Of.Values, All[Row]) &&
           (Splits.empty() || Splits[Row] != data::Split::None);
  };
  const auto Describe = [&](int32_t Row) {
    return fmt::format(
        "{}: the row {} has the class {}, for which the weights have no "
        "score. Leave its label empty, or train on it with --weights first",
        Of.Key, quote((*Table.Ids)[Row]),
        Names.empty() ? std::to_string(All[Row]) : quote(Names[All[Row]]));
  };
  if (const auto Fault = data::describeFirst(Data, Table, IsUnscored, Describe))
    throw Error(*Fault);
}

void settleForInference(const data::Dataset &Data, const CategoryColumn &Of,
                        const Vocabulary &Known, bool ScoresLabels) {
  const data::Table &Table = Data.Tables[Of.Table];
  data::Field &Values = Of.Values;
  data::numberCategories(*Data.Peers, Values, Of.Declared, &Known, nullptr);
  if (!Values.Present)
    return;
  const auto IsUnseen = [&](int32_t Value) {
    return !data::isTrained(Values, Value) &&
           !(Of.Declared.Label && Value == data::NoCategory);
  };
  const std::span<const int32_t> All = Values.Categories->span();
  const auto HasUnseen = [&](int32_t Row) { return IsUnseen(All[Row]); };
  const auto First = data::describeFirst(
      Data, Table, HasUnseen, [&](int32_t Row) { return (*Table.Ids)[Row]; });
  if (!First)
    return;
  if (Of.Declared.Label && ScoresLabels)
    checkClasses(Data, Of);
  note(fmt::format("{}: {} of the {} rows, such as {}, have a category that "
                   "training has not met, and get the unseen value",
                   Of.Key, data::countRows(Data, Table, HasUnseen),
                   data::wholeRows(Table), quote(*First)));
  if (!Of.Declared.Label)
    return;
  Array<int32_t> Shown(All);
  std::ranges::replace_if(Shown, IsUnseen, data::NoCategory);
  Values.Categories = std::move(Shown);
}

} // namespace

std::map<std::string, data::Spelling> knownSpellings(const plan::Model &Model,
                                                     const WeightsFile *Given,
                                                     WeightsUse Use) {
  std::map<std::string, data::Spelling> Spellings;
  for (const plan::Table &Table : Model.Tables) {
    for (const plan::Field &Field : Table.Fields) {
      const std::string Key = Table.Name + "." + Field.Name;
      const Vocabulary *Known = Given ? Given->vocabulary(Key) : nullptr;
      if (Known && !Known->Names.empty()) {
        if (Use != WeightsUse::TrainInPart || !Field.Label)
          Spellings[Key] = data::Spelling::Names;
      } else if (Given && Use == WeightsUse::Infer) {
        Spellings[Key] =
            Known ? data::Spelling::Numbers : data::Spelling::Either;
      }
    }
  }
  return Spellings;
}

FreshParameters settleCategories(const plan::Plan &Plan, data::Dataset &Data,
                                 const WeightsFile *Given, WeightsUse Use,
                                 bool ScoresLabels, const std::string &Time) {
  const bool InPart = Given && Use == WeightsUse::TrainInPart;
  const FreshParameters Misfits =
      InPart ? findMisfits(*Given, Plan.Declared, Data) : FreshParameters();
  FreshParameters Fresh = Misfits;
  for (const CategoryColumn &Each : listColumns(Plan.Declared, Data)) {
    const Vocabulary *Known = Given ? Given->vocabulary(Each.Key) : nullptr;
    // Other tools' weights have the data's names in byte order.
    Vocabulary AsRead;
    if (!Known && (Given || Use == WeightsUse::Infer)) {
      AsRead.Names = Each.Values.CategoryNames;
      Known = &AsRead;
    }
    if (InPart && !stillFits(Each, *Known, Misfits)) {
      Known = nullptr;
      for (const plan::Parameter *Parameter : Each.Parameters)
        Fresh.insert(Parameter->Name);
    }
    if (Given && Known && differsInKind(Each, *Known))
      throw Error(fmt::format("{}: the data has names, such as {}, but {} was "
                              "trained on numbers. For a changed field, {}",
                              Each.Key, quote(Each.Values.CategoryNames[0]),
                              Given->name(), PartialAdvice));
    if (Use == WeightsUse::Infer)
      settleForInference(Data, Each, *Known, ScoresLabels);
    else
      settleForTraining(*Data.Peers, Each, Known,
                        rowsThatTrainingReads(Plan, Data, Each, Time));
  }
  data::addViews(Plan.Declared, Data);
  return Fresh;
}

data::Vocabularies vocabulariesOf(const data::Dataset &Data,
                                  const WeightsFile *Given, WeightsUse Use) {
  data::Vocabularies All;
  if (Given && Use != WeightsUse::TrainInPart)
    All = Given->vocabularies();
  for (const data::Table &Table : Data.Tables)
    for (const data::Field &Field : Table.Fields)
      if (Field.Kind == plan::FieldKind::Category && Field.Present)
        All[Table.Name + "." + Field.Name] = data::vocabularyOf(Field);
      else if (Field.Encoded && !Field.Encoded->Members.Trained.empty())
        All[Table.Name + "." + Field.Name] = Field.Encoded->Members;
  return All;
}

} // namespace gnnc
