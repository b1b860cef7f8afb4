#include "runtime/model/Encodings.h"

#include "runtime/abi/EncodedViews.h"
#include "runtime/data/Encoding.h"
#include "runtime/data/References.h"
#include "runtime/data/Schema.h"
#include "runtime/data/Totals.h"
#include "runtime/data/Views.h"
#include "runtime/model/TimeBound.h"
#include "runtime/model/weights/Initialize.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <fmt/ranges.h>

#include <cmath>

namespace gnnc {
namespace {

/// Works out the encodings of one table's fields.
class EncodingFinder {
public:
  EncodingFinder(const plan::Plan &Plan, const data::Dataset &Data,
                 const data::Table &Table, const WeightsFile *Given,
                 WeightsUse Use, const std::string &Time,
                 FreshParameters &Fresh)
      : Plan(Plan), Model(Plan.Declared), Data(Data), Table(Table),
        Given(Given), Use(Use), Time(Time), Fresh(Fresh) {}

  /// Null if the field is read as it is.
  std::shared_ptr<const data::Encoding> find(const plan::Field &Declared) {
    data::Encoding Found;
    if (Declared.Cells == plan::CellForm::NameSet)
      Found.Members = membersOf(Declared);
    if (Declared.FillsWithMean)
      Found.Fill = fillOf(Declared);
    for (const plan::Standardization &Each : Model.Standardizations) {
      if (Each.Table != Table.Name ||
          plan::encodedFrom(Each.Field) != Declared.Name)
        continue;
      data::Centring How{Each.Field.substr(Declared.Name.size()), Each.Log,
                         centreOf(Declared, Each)};
      if (!How.Suffix.empty() || !How.Centre.empty())
        Found.Centrings.push_back(std::move(How));
    }
    Found.Shifts = Declared.Shifts;
    if (!Declared.ReferenceNodes.empty())
      findReferences(Declared, Found);
    if (Found.Centrings.empty() && !Declared.KeepsDigits &&
        !data::holdsText(Declared) && !data::keepsEmptyCells(Declared))
      return nullptr;
    return std::make_shared<data::Encoding>(std::move(Found));
  }

private:
  const data::RowFilter &measured() {
    if (!Measured)
      Measured = measuredRows(Data, Table,
                              rowsInTrainingTime(Plan, Data, Table, Time));
    return Measured;
  }

  std::string keyOf(const plan::Field &Declared) const {
    return Table.Name + "." + Declared.Name;
  }

  /// Those that the weights have for each column, or none.
  std::vector<double> saved(const std::string &Tensor,
                            const plan::Field &Declared) const {
    std::vector<double> Values;
    if (Given)
      Values = Given->doubles(Tensor);
    if (Values.empty() || std::ssize(Values) == data::widthOf(Declared))
      return Values;
    if (Use == WeightsUse::TrainInPart)
      return {};
    throw Error(fmt::format("{}: {} is for {} columns, but the model declares "
                            "`{}`. For a changed model, {}",
                            Given->name(), quote(Tensor), Values.size(),
                            data::describe(Declared), PartialAdvice));
  }

  std::vector<double> fillOf(const plan::Field &Declared) {
    std::vector<double> Fill =
        saved(weight_keys::Fills + keyOf(Declared), Declared);
    return Fill.empty()
               ? data::measureFill(*Data.Peers, Table.field(Declared.Name),
                                   measured())
               : Fill;
  }

  /// A saved mean is relative to the centre that was saved with it.
  std::vector<double> centreOf(const plan::Field &Declared,
                               const plan::Standardization &Wanted) {
    if (data::holdsText(Declared))
      return {};
    if (isGiven(Wanted, Given, Fresh))
      return saved(weight_keys::centre(keyOf(Declared), Wanted.Log), Declared);
    return data::measureCentre(*Data.Peers, Table.field(Declared.Name),
                               Declared, Wanted.Log, measured());
  }

  /// Partial weights are for other data, whose energies may have another zero.
  std::vector<double> savedReferences(const plan::Field &Declared,
                                      int64_t Bound) const {
    if (!Given || Use == WeightsUse::TrainInPart)
      return {};
    const std::string Tensor = weight_keys::References + keyOf(Declared);
    std::vector<double> Values = Given->doubles(Tensor);
    const int64_t Width = data::widthOf(Declared);
    if (Values.empty())
      return {};
    if (const std::vector<int64_t> &Shape = Given->find(Tensor)->Shape;
        Shape.size() != 2 || Shape[0] > Bound || Shape[1] != Width)
      throw Error(fmt::format("{}: {} has the shape [{}], but the model needs "
                              "[{}, {}]. For a changed model, {}",
                              Given->name(), quote(Tensor),
                              fmt::join(Shape, ", "), Bound, Width,
                              PartialAdvice));
    return Values;
  }

  void findReferences(const plan::Field &Declared, data::Encoding &Found) {
    const int64_t Bound =
        plan::findNamed(
            plan::findNamed(Model.Tables, Declared.ReferenceNodes)->Fields,
            Declared.ReferenceCategory)
            ->Categories;
    std::vector<double> Saved = savedReferences(Declared, Bound);
    const bool Fits = Saved.empty() || Use != WeightsUse::Infer;
    data::References All(Data, Table, Declared, Bound, std::move(Saved));
    if (Fits)
      All.fit(measured());
    Found.References = All.values();
    if (Fits && std::ranges::all_of(Found.References, [](double Each) {
          return std::isnan(Each);
        }))
      throw Error(fmt::format(
          "{}: `reference` has nothing to go by: {}", keyOf(Declared),
          Use == WeightsUse::Infer
              ? "give --weights from a run of this model, which hold its fit"
              : "no training graph has both nodes and a value"));
    Found.ReferenceSums = All.sums();

    const data::Table &Nodes = Data.table(Declared.ReferenceNodes);
    const auto Lacks = [&](int32_t Node) { return !All.covers(Node); };
    if (const auto First = data::describeFirst(
            Data, Nodes, Lacks, [&](int32_t Row) { return (*Nodes.Ids)[Row]; }))
      warn(fmt::format("{}: {} of the {} rows of {}, such as {}, have a "
                       "category {} that no training graph with a value has, "
                       "so their reference is 0",
                       keyOf(Declared), data::countRows(Data, Nodes, Lacks),
                       data::wholeRows(Nodes), Nodes.Name, quote(*First),
                       quote(Declared.ReferenceCategory)));
  }

  /// Those with an axis that stands for the set.
  std::vector<std::string> parametersOf(const plan::Field &Declared) const {
    std::vector<std::string> Names;
    for (const plan::Parameter &Each : Model.Parameters)
      if (std::ranges::any_of(Each.Categories, [&](const auto &Part) {
            return Part.Table == Table.Name && Part.Field == Declared.Name;
          }))
        Names.push_back(Each.Name);
    return Names;
  }

  /// `Names`, and then the others of the `Listed` rows.
  std::vector<std::string> extend(std::vector<std::string> Names,
                                  const plan::Field &Declared,
                                  const data::RowFilter &Listed) const {
    std::set<std::string> Further = data::listMembers(
        *Data.Peers, Table.field(Declared.Name), Declared, Listed);
    for (const std::string &Name : Names)
      Further.erase(Name);
    Names.insert(Names.end(), Further.begin(), Further.end());
    return Names;
  }

  /// Whether a run with partial weights keeps their names.
  bool keepsNames(const plan::Field &Declared,
                  const std::vector<std::string> &Known) {
    const auto Needed = std::ssize(extend(Known, Declared, measured()));
    const std::vector<std::string> Users = parametersOf(Declared);
    const auto Misfits = std::ranges::count_if(
        Users, [&](const std::string &Name) { return Fresh.contains(Name); });
    if (Needed > Declared.Categories)
      return false;
    return Declared.Label ? Misfits == 0 && Needed == std::ssize(Known)
                          : Users.empty() || Misfits < std::ssize(Users);
  }

  void noteUnseen(const plan::Field &Declared,
                  const std::vector<std::string> &Known) const {
    const auto All = extend(Known, Declared, [](int64_t) { return true; });
    if (All.size() > Known.size())
      note(fmt::format("{}: training has not met {} of its names, such as {}, "
                       "so they add nothing",
                       keyOf(Declared), All.size() - Known.size(),
                       quote(All[Known.size()])));
  }

  [[noreturn]] void refuseSize(const plan::Field &Declared, int64_t Needed,
                               bool FromWeights) const {
    plan::Field Wider = Declared;
    Wider.Shape = {Needed};
    throw Error(fmt::format(
        "{}: the model declares `{}`, which has no room for all the names of "
        "the training rows{}; write `{}`{}",
        keyOf(Declared), data::describe(Declared),
        FromWeights ? " and of the weights" : "", data::describe(Wider),
        FromWeights ? fmt::format(", and the weights will grow. To drop their "
                                  "names instead, {}",
                                  PartialAdvice)
                    : ""));
  }

  data::Vocabulary membersOf(const plan::Field &Declared) {
    const data::Vocabulary *Known =
        Given ? Given->vocabulary(keyOf(Declared)) : nullptr;
    if (Known && Use == WeightsUse::TrainInPart &&
        !keepsNames(Declared, Known->Names)) {
      Known = nullptr;
      for (const std::string &Name : parametersOf(Declared))
        Fresh.insert(Name);
    }
    data::Vocabulary Members;
    if (Known)
      Members.Names = Known->Names;
    if (Known && Use == WeightsUse::Infer)
      noteUnseen(Declared, Members.Names);
    else
      Members.Names = extend(std::move(Members.Names), Declared, measured());
    if (std::ssize(Members.Names) > Declared.Categories)
      refuseSize(Declared, std::ssize(Members.Names), Known != nullptr);
    Members.Trained.assign(Members.Names.size(), true);
    Members.Trained.resize(Declared.Categories);
    return Members;
  }

  const plan::Plan &Plan;
  const plan::Model &Model;
  const data::Dataset &Data;
  const data::Table &Table;
  const WeightsFile *Given;
  WeightsUse Use;
  const std::string &Time;
  FreshParameters &Fresh;
  data::RowFilter Measured;
};

/// Copies that share their cells go on sharing them.
void encodeInEach(const data::Dataset &Data,
                  std::span<data::Table *const> Copies,
                  const plan::Field &Declared,
                  const std::shared_ptr<const data::Encoding> &With) {
  std::vector<std::pair<data::Field, data::Field *>> Done;
  for (data::Table *Copy : Copies) {
    data::Field &Column = *plan::findNamed(Copy->Fields, Declared.Name);
    const auto Same = std::ranges::find_if(Done, [&](const auto &Each) {
      return &*Each.first.Floats == &*Column.Floats;
    });
    if (Same != Done.end()) {
      Column = *Same->second;
      continue;
    }
    Done.emplace_back(Column, &Column);
    data::encode(*Copy, Column, Declared, With);
  }
  for (data::Table *Copy : Copies)
    data::agreeOnField(Data, *Copy,
                       *plan::findNamed(Copy->Fields, Declared.Name));
}

} // namespace

bool isGiven(const plan::Standardization &Wanted, const WeightsFile *Given,
             const FreshParameters &Fresh) {
  auto Has = [&](const std::string &Name) {
    return Given && Given->find(Name) && !Fresh.contains(Name);
  };
  return Has(Wanted.Mean) && Has(Wanted.Deviation);
}

void settleEncodings(const plan::Plan &Plan, data::Dataset &Data,
                     LinkData *Links, const WeightsFile *Given, WeightsUse Use,
                     const std::string &Time, FreshParameters &Fresh) {
  for (int Position = 0; Position < std::ssize(Data.Tables); ++Position) {
    const plan::Table &Declared = Plan.Declared.Tables[Position];
    data::Table &Table = Data.Tables[Position];
    std::vector<data::Table *> Copies;
    if (Links)
      Copies = Links->copiesOf(Position);
    Copies.push_back(&Table);
    EncodingFinder Finder(Plan, Data, Table, Given, Use, Time, Fresh);
    bool Changed = false;
    for (const plan::Field &Field : Declared.Fields) {
      if (!Field.Used || Field.Kind != plan::FieldKind::Float)
        continue;
      if (const auto With = Finder.find(Field)) {
        encodeInEach(Data, Copies, Field, With);
        Changed = true;
      }
    }
    if (Changed)
      for (data::Table *Copy : Copies)
        data::addViews(Data, Declared, *Copy);
  }
}

} // namespace gnnc
