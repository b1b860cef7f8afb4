#include "importer/layouts/Masks.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

namespace gnnc::importer {
namespace {

class MaskReader {
public:
  explicit MaskReader(const RowSource &Table) {
    for (const auto &[Heading, Part] :
         {std::pair("train_mask", data::Split::Train),
          {"val_mask", data::Split::Validation},
          {"valid_mask", data::Split::Validation},
          {"test_mask", data::Split::Test}})
      if (const auto Column = findColumn(Table, Heading))
        Masks.emplace_back(*Column, Part);
  }

  Cell operator()(const RowSource &In) {
    data::Split Result = data::Split::None;
    for (const auto &[Column, Part] : Masks) {
      if (!isSet(In, Column))
        continue;
      if (Result != data::Split::None && Result != Part &&
          !std::exchange(Overlapped, true))
        noteOnce(In.place(Column) +
                 ": this row is in more than one mask; each such row goes to "
                 "the last of train, val and test that has it, so nothing held "
                 "out is trained on; --split none ignores the masks");
      Result = Part;
    }
    return Cell::of(spell(Result));
  }

  /// From the training split to the test split.
  std::vector<std::pair<size_t, data::Split>> Masks;

private:
  bool isSet(const RowSource &In, size_t Column) {
    const std::string_view Text =
        cellText(In.Cells[Column], Scratch).value_or("[]");
    const auto Flag = Text.empty() ? 0 : data::parseInteger(Text).value_or(-1);
    if (Flag != 0 && Flag != 1)
      throw Error(describeHere(In, {0, Column, "is not true or false"}));
    return Flag == 1;
  }

  bool Overlapped = false;
  std::string Scratch;
};

} // namespace

Rows withMasksAsSplit(Rows Table, bool Keep) {
  const MaskReader Reader(*Table);
  if (Reader.Masks.empty() || findColumn(*Table, "split"))
    return Table;
  if (Keep)
    Table = prependColumn(std::move(Table), "split", Reader);
  for (const auto &Mask : Reader.Masks)
    Table->Headings[Mask.first + (Keep ? 1 : 0)].clear();
  return Table;
}

} // namespace gnnc::importer
