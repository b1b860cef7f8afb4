#include "runtime/data/tables/Source.h"

#include "runtime/data/formats/Values.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {

const TableSource *DataSource::find(std::string_view Name) const {
  const TableSource *Found = nullptr;
  for (const TableSource &Table : Tables)
    if (Table.Name == Name)
      return &Table;
  for (const TableSource &Table : Tables) {
    if (!namesMatch(Table.Name, Name))
      continue;
    if (Found != nullptr)
      throw Error(fmt::format("{}: the tables {} and {} could both be {}",
                              Origin, quote(Found->Name), quote(Table.Name),
                              quote(Name)));
    Found = &Table;
  }
  return Found;
}

std::string describeHere(const RowSource &Table, const CellFault &Fault) {
  std::string Scratch;
  const std::string_view Text =
      cellText(Table.Cells[Fault.Column], Scratch).value_or("");
  return fmt::format("{}: column {}: {} {}", Table.place(Fault.Column),
                     quote(Table.fileHeading(Fault.Column)),
                     Text.empty() ? "the cell" : quote(Text), Fault.Message);
}

void skipTo(RowSource &Table, int64_t Row) {
  for (; Row >= 0; --Row)
    if (!Table.next())
      throw Error(Table.Origin + ": it changed while it was being read");
}

} // namespace gnnc::data
