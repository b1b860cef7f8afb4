#include "runtime/data/Views.h"

#include "runtime/data/Encoding.h"
#include "runtime/data/Totals.h"

#include <cmath>

namespace gnnc::data {
namespace {

bool isEmptyCell(double Value) { return std::isnan(Value); }
bool isEmptyCell(int32_t Value) { return Value == NoCategory; }

/// `Values`, with `Fill` in the empty cells and outside the training rows. With
/// no `Splits`, every row is one.
template <typename T>
Lazy<Array<T>> keepTraining(const Lazy<Array<T>> &Values, size_t Width,
                            const Lazy<Array<Split>> &Splits, T Fill) {
  return Lazy<Array<T>>::deferred([=] {
    const std::span<const T> All = Values->span();
    const std::span<const Split> Parts = Splits->span();
    auto Kept = Array<T>::ofRows(All.size() / Width, Width);
    for (size_t Row = 0; Row * Width < All.size(); ++Row) {
      const bool Shows = Parts.empty() || Parts[Row] == Split::Train;
      for (size_t I = Row * Width; I < (Row + 1) * Width; ++I)
        Kept[I] = Shows && !isEmptyCell(All[I]) ? All[I] : Fill;
    }
    return Kept;
  });
}

/// What rounding took from each number, or NaN for an empty cell.
Lazy<Array<double>> restOfEachCell(const Field &Column) {
  return Lazy<Array<double>>::deferred(
      [Floats = Column.Floats, Rest = Column.Rest] {
        Array<double> Each(Rest->span());
        Each.resize(Floats->size());
        for (size_t I = 0; I < Each.size(); ++I)
          if (isEmptyCell((*Floats)[I]))
            Each[I] = NAN;
        return Each;
      });
}

/// With no `Fill`, what is left out is empty.
Field viewOf(Field Target, std::string Name, const Lazy<Array<Split>> &Splits,
             std::optional<double> Fill) {
  Target.Name = std::move(Name);
  const bool ShiftsFill = Fill && std::isfinite(*Fill) && Target.Encoded &&
                          !Target.Encoded->Shifts.empty();
  Target.Rest = keepTraining(
      ShiftsFill ? restOfEachCell(Target) : Target.Rest, Target.Width, Splits,
      ShiftsFill ? *Fill - static_cast<float>(*Fill) : 0.0);
  if (Target.Kind == plan::FieldKind::Float)
    Target.Floats = keepTraining(Target.Floats, Target.Width, Splits,
                                 static_cast<float>(Fill.value_or(NAN)));
  else
    Target.Categories =
        keepTraining(Target.Categories, 1, Splits,
                     static_cast<int32_t>(Fill.value_or(NoCategory)));
  return Target;
}

/// Splits by which `viewOf` hides only the test rows.
Lazy<Array<Split>> allButTest(const Lazy<Array<Split>> &Splits) {
  return Lazy<Array<Split>>::deferred([Splits] {
    Array<Split> Merged(Splits->span());
    for (Split &Each : Merged)
      Each = Each == Split::Test ? Each : Split::Train;
    return Merged;
  });
}

bool hasValueIn(const Field &Label, size_t Row) {
  if (Label.Kind != plan::FieldKind::Float)
    return !isEmptyCell((*Label.Categories)[Row]);
  const auto Width = static_cast<size_t>(Label.Width);
  return std::ranges::any_of(Label.Floats->span().subspan(Row * Width, Width),
                             [](float Value) { return !isEmptyCell(Value); });
}

/// Numbers the rows as plan::SplitNames does.
Field splitView(size_t Rows, const Lazy<Array<Split>> &Splits,
                const std::vector<Field> &Labels) {
  const auto SplitOf = [=](size_t Row) {
    if (!Splits->empty())
      return (*Splits)[Row];
    const auto IsGiven = [&](const Field &Of) { return hasValueIn(Of, Row); };
    return Labels.empty() || std::ranges::any_of(Labels, IsGiven) ? Split::Train
                                                                  : Split::None;
  };
  return {.Name = plan::SplitField,
          .Kind = plan::FieldKind::Category,
          .Categories = Lazy<Array<int32_t>>::deferred([=] {
            auto Numbers = Array<int32_t>::ofRows(Rows);
            for (size_t Row = 0; Row < Rows; ++Row)
              Numbers[Row] = static_cast<int32_t>(SplitOf(Row)) -
                             static_cast<int32_t>(Split::Train);
            return Numbers;
          }),
          .Trained = std::vector<uint8_t>(plan::SplitNames.size(), true)};
}

void addEncodedViews(const plan::Table &Declared, Table &Rows) {
  std::vector<Field> Added;
  for (const std::vector<Field> *Among : {&Rows.Fields, &Rows.Views})
    for (const Field &Each : *Among) {
      if (!Each.Encoded)
        continue;
      for (const Centring &How : Each.Encoded->Centrings)
        if (!How.Suffix.empty())
          Added.push_back(centredView(Each, How));
      for (const plan::Shift &How : Each.Encoded->Shifts)
        Added.push_back(shiftedView(Each, How));
      if (Among == &Rows.Fields && !Each.Encoded->References.empty())
        Added.push_back(referenceView(Each));
    }
  for (const plan::Field &Each : Declared.Fields)
    if (const Field *Found =
            Each.ReadsMissing ? Rows.findField(Each.Name) : nullptr)
      Added.push_back(missingView(*Found, floatRows(Rows)));
  std::ranges::move(Added, std::back_inserter(Rows.Views));
}

void addViewsOf(const plan::Table &Declared, Table &Rows,
                const Lazy<Array<Split>> &Splits) {
  std::erase_if(Rows.Views, [](const Field &Each) {
    return Each.Name != plan::CountedField;
  });
  std::vector<Field> Labels;
  for (const plan::Field &Each : Declared.Fields) {
    if (Each.CrossesRows) {
      Rows.Views.push_back(viewOf(Rows.field(Each.Name),
                                  plan::trainingName(Each.Name), Splits, {}));
      Rows.Views.push_back(viewOf(Rows.field(Each.Name),
                                  plan::untestedName(Each.Name),
                                  allButTest(Splits), {}));
    }
    if (Each.Shown == plan::Shown::Never)
      continue;
    const bool Hides = Each.Shown == plan::Shown::TrainingRows;
    const double Nothing = Each.Kind == plan::FieldKind::Float ? 0 : NoCategory;
    if (Hides)
      Labels.push_back(Rows.field(Each.Name));
    Rows.Views.push_back(viewOf(Rows.field(Each.Name),
                                plan::shownName(Each.Name),
                                Hides ? Splits : Lazy<Array<Split>>(),
                                Each.ShownFill.value_or(Nothing)));
    Rows.Views.back().Trained.assign(Each.Categories, true);
  }
  if (Declared.ReadsSplit)
    Rows.Views.push_back(splitView(floatRows(Rows), Splits, Labels));
  addEncodedViews(Declared, Rows);
}

} // namespace

void addViews(const plan::Model &Model, Dataset &Data) {
  for (size_t I = 0; I < Data.Tables.size(); ++I)
    addViews(Data, Model.Tables[I], Data.Tables[I]);
}

void addViews(const Dataset &Data, const plan::Table &Declared, Table &Rows) {
  addViewsOf(Declared, Rows, Rows.Splits);
  // It may follow from labels that only a row's owner has.
  if (Declared.ReadsSplit)
    fillHalo(Data, Rows,
             plan::findNamed(Rows.Views, plan::SplitField)->Categories);
}

void encodeLike(Table &Further, const Table &Own, const plan::Table &Declared) {
  for (Field &Each : Further.Fields)
    if (const Field *Like = Own.findField(Each.Name); Like && Like->Encoded)
      encode(Further, Each, *plan::findNamed(Declared.Fields, Each.Name),
             Like->Encoded);
  hideLabels(Declared, Further);
}

void hideLabels(const plan::Table &Declared, Table &Asked) {
  Asked.Views.clear();
  addViewsOf(Declared, Asked, Array<Split>(Asked.Rows));
}

void showLabels(const plan::Table &Declared, Table &Known) {
  Known.Views.clear();
  addViewsOf(Declared, Known, {});
}

} // namespace gnnc::data
