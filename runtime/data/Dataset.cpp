#include "runtime/data/Dataset.h"

#include "runtime/data/Grouping.h"
#include "runtime/data/Shards.h"
#include "runtime/data/Totals.h"
#include "runtime/support/Error.h"
#include "runtime/support/Hash.h"

#include <fmt/format.h>

namespace gnnc::data {

const Field *Table::findField(std::string_view FieldName) const {
  const Field *Own = plan::findNamed(Fields, FieldName);
  return Own ? Own : plan::findNamed(Views, FieldName);
}

const Field &Table::field(std::string_view FieldName) const {
  const Field *Found = findField(FieldName);
  if (Found == nullptr)
    throw Error(fmt::format("'{}' has no field {}", Name, quote(FieldName)));
  return *Found;
}

const Table &Dataset::table(std::string_view Name) const {
  const Table *Found = plan::findNamed(Tables, Name);
  if (Found == nullptr)
    throw Error("the data has no table " + quote(Name));
  return *Found;
}

template <typename T>
static Lazy<Array<T>> pickRows(const Lazy<Array<T>> &All,
                               std::span<const int32_t> Rows,
                               size_t Width = 1) {
  Array<T> Picked;
  Picked.reserve(std::max<size_t>(Rows.size(), 1) * Width);
  if (!All->empty())
    for (const int32_t Row : Rows)
      Picked.append(
          All->span().subspan(static_cast<size_t>(Row) * Width, Width));
  return Picked;
}

/// Where `Rows` has one of the rising `Wanted`.
static std::vector<int32_t> positionsAmong(std::span<const int32_t> Rows,
                                           std::span<const int32_t> Wanted) {
  std::vector<int32_t> Found;
  for (int32_t I = 0; I < std::ssize(Rows) && !Wanted.empty(); ++I)
    if (std::ranges::binary_search(Wanted, Rows[I]))
      Found.push_back(I);
  return Found;
}

Table selectEdges(const Dataset &Data, const Table &Edges,
                  std::span<const int32_t> Rows) {
  Table Result = Edges;
  Result.Rows = std::ssize(Rows);
  Result.Ids = Names::rowNumbers(Rows.size());
  Result.Sources = pickRows(Edges.Sources, Rows);
  Result.Destinations = pickRows(Edges.Destinations, Rows);
  Result.Splits = pickRows(Edges.Splits, Rows);
  for (std::vector<Field> *Columns : {&Result.Fields, &Result.Views}) {
    for (Field &Column : *Columns) {
      Column.Floats = pickRows(Column.Floats, Rows, Column.Width);
      if (!Column.Rest->empty())
        Column.Rest = pickRows(Column.Rest, Rows, Column.Width);
      if (!Column.Empty->empty())
        Column.Empty = pickRows(Column.Empty, Rows, Column.Width);
      Column.Categories = pickRows(Column.Categories, Rows);
      Column.Times = pickRows(Column.Times, Rows);
      Column.FilledRows = positionsAmong(Rows, Column.FilledRows);
    }
  }
  groupOnDemand(Data, Result);
  if (Edges.InPart) {
    Result.InPart->Global = pickRows(Edges.InPart->Global, Rows);
    renumberEdges(Data, Result);
    for (Field &Column : Result.Fields)
      agreeOnField(Data, Result, Column);
  }
  return Result;
}

uint64_t fingerprint(const Table &Rows) {
  auto Hash = static_cast<uint64_t>(Rows.Rows);
  const auto Add = [&](const auto &...Arrays) {
    ((Hash = hashBytes(bytesOf(Arrays->span()), Hash)), ...);
  };
  Add(Rows.Graphs, Rows.Sources, Rows.Destinations, Rows.Splits);
  for (const Field &Column : Rows.Fields) {
    Add(Column.Floats, Column.Categories, Column.Times);
    if (!Column.Empty->empty())
      Add(Column.Empty);
  }
  return Hash;
}

} // namespace gnnc::data
