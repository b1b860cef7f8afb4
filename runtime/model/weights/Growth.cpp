#include "runtime/model/weights/Growth.h"

#include "runtime/support/Integers.h"

namespace gnnc {
namespace {

struct GrowingPart {
  const plan::CategoryPart *Part;
  const plan::Field *Field;
  /// The bound that the weights were trained with.
  int64_t Saved;
};

/// Those of an axis that has `Added` more positions than in the file.
std::vector<GrowingPart> growingParts(const plan::Model &Model,
                                      const plan::Parameter &Declared,
                                      int64_t Axis, int64_t Added,
                                      const WeightsFile &File, bool OfClasses) {
  std::vector<GrowingPart> Parts;
  std::set<const plan::Field *> Unstated;
  int64_t UnstatedUnits = 0;
  for (const plan::CategoryPart &Part : Declared.Categories) {
    const data::Vocabulary *Known =
        File.vocabulary(Part.Table + "." + Part.Field);
    const plan::Field &Field = *plan::findNamed(
        plan::findNamed(Model.Tables, Part.Table)->Fields, Part.Field);
    if (Part.Axis != Axis || !Known ||
        (Field.Label && (!OfClasses || Known->Names.empty())))
      continue;
    int64_t Saved = std::ssize(Known->Trained);
    if (Saved == 0) {
      Unstated.insert(&Field);
      UnstatedUnits += Part.Unit;
      Saved =
          Known->Names.empty() ? Field.Categories : std::ssize(Known->Names);
    }
    Parts.push_back({&Part, &Field, Saved});
  }
  // Version 1 does not state bounds. That of a lone category follows from the
  // shape, and those of several from their names if they were full.
  if (Unstated.size() == 1)
    for (GrowingPart &Each : Parts)
      if (Unstated.contains(Each.Field))
        Each.Saved = Each.Field->Categories - (Added / UnstatedUnits);
  return Parts;
}

} // namespace

std::optional<Growth> Growth::find(const plan::Model &Model,
                                   const plan::Parameter &Declared,
                                   std::span<const int64_t> Saved,
                                   const WeightsFile &File, bool OfClasses) {
  if (Saved.size() != Declared.Shape.size())
    return std::nullopt;
  Growth Found;
  Found.Shape = Declared.Shape;
  for (size_t Axis = 0; Axis < Saved.size(); ++Axis) {
    const int64_t Size = Declared.Shape[Axis];
    std::vector<bool> IsNew(Size);
    for (auto [Part, Field, Bound] :
         growingParts(Model, Declared, static_cast<int64_t>(Axis),
                      Size - Saved[Axis], File, OfClasses)) {
      // A table may have had room for more than its category's bound.
      if (Size == Saved[Axis] && Bound <= Field->Categories)
        continue;
      if (Bound < 1 || Bound > Field->Categories)
        return std::nullopt;
      std::fill_n(IsNew.begin() + Part->Offset + (Bound * Part->Unit),
                  (Field->Categories - Bound) * Part->Unit, true);
      if (Field->Label)
        Found.Classes.push_back({Axis, *Part, Bound, Field->Categories});
    }
    std::vector<int64_t> &Places = Found.Places.emplace_back();
    for (int64_t Place = 0; Place < Size; ++Place)
      if (!IsNew[Place])
        Places.push_back(Place);
    if (std::ssize(Places) != Saved[Axis])
      return std::nullopt;
  }
  return Found;
}

void Growth::copy(std::span<const float> Saved, std::span<float> To) const {
  for (size_t From = 0; From < Saved.size(); ++From) {
    size_t Place = 0, Rest = From, Stride = 1;
    for (size_t Axis = Shape.size(); Axis-- > 0;) {
      Place += Places[Axis][Rest % Places[Axis].size()] * Stride;
      Rest /= Places[Axis].size();
      Stride *= Shape[Axis];
    }
    To[Place] = Saved[From];
  }
}

void Growth::averageNewClasses(std::span<float> To) const {
  for (const auto &[Axis, Part, Saved, Now] : Classes) {
    const int64_t Inner = productOf(std::span(Shape).subspan(Axis + 1));
    const int64_t Width = Part.Unit * Inner;
    for (int64_t Start = Part.Offset * Inner; Start < std::ssize(To);
         Start += Shape[Axis] * Inner) {
      for (int64_t I = Start; I < Start + Width; ++I) {
        double Sum = 0;
        for (int64_t Class = 0; Class < Saved; ++Class)
          Sum += To[I + (Class * Width)];
        for (int64_t Class = Saved; Class < Now; ++Class)
          To[I + (Class * Width)] =
              static_cast<float>(Sum / static_cast<double>(Saved));
      }
    }
  }
}

} // namespace gnnc
