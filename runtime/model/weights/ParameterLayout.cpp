#include "runtime/model/weights/ParameterLayout.h"

#include "runtime/data/Shards.h"
#include "runtime/device/DeviceBuffer.h"
#include "runtime/engine/Sizes.h"
#include "runtime/support/Error.h"

namespace gnnc {

std::vector<int64_t> ParameterSlot::wholeShape() const {
  std::vector<int64_t> Whole = Shape;
  if (Table)
    Whole[0] = data::wholeRows(*Table);
  return Whole;
}

ParameterLayout::ParameterLayout(const plan::Model &Model,
                                 const data::Dataset &Data) {
  auto Add = [&](const plan::Parameter &Declared) {
    ParameterSlot Slot{&Declared, Declared.Shape, TotalFloats, 1};
    for (int64_t Size : Declared.Shape)
      Slot.Count = saturatingProduct(Slot.Count, Size);
    size_t Room = Slot.Count;
    if (!Declared.Table.empty()) {
      Slot.Table = &Data.table(Declared.Table);
      if (Slot.Table->Kind == plan::TableKind::Edges && Data.Part)
        throw Error(Declared.Place + ": " + quote(Declared.Name) +
                    " has a row for each edge, and two parts may hold one "
                    "edge; use the store that the parts were cut from");
      Room = saturatingProduct(Room, std::max<int64_t>(Slot.Table->Rows, 1));
      Slot.Shape.insert(Slot.Shape.begin(), data::ownedRows(*Slot.Table));
      Slot.Count = saturatingProduct(Slot.Count, Slot.Shape[0]);
    }
    TotalFloats += paddedSize(Room * sizeof(float)) / sizeof(float);
    Slots.push_back(std::move(Slot));
  };
  for (const plan::Parameter &Declared : Model.Parameters)
    if (Declared.Learned && Declared.Table.empty())
      Add(Declared);
  SharedFloats = TotalFloats;
  for (const plan::Parameter &Declared : Model.Parameters)
    if (Declared.Learned && !Declared.Table.empty())
      Add(Declared);
  LearnedFloats = TotalFloats;
  for (const plan::Parameter &Declared : Model.Parameters)
    if (!Declared.Learned)
      Add(Declared);
}

const ParameterSlot &ParameterLayout::find(std::string_view Name) const {
  for (const ParameterSlot &Slot : Slots)
    if (Slot.Declared->Name == Name)
      return Slot;
  throw Error("the trainer is damaged: it has no parameter " + quote(Name));
}

} // namespace gnnc
