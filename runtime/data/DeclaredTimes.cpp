#include "runtime/data/DeclaredTimes.h"

#include "runtime/data/Times.h"
#include "runtime/data/formats/Values.h"
#include "runtime/data/tables/TableReader.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

namespace gnnc::data {
namespace {

int parentOf(const Dataset &Data, const Table &Rows,
             const plan::InheritedTime &Way) {
  if (Way.End.empty())
    return Data.table(Way.Edges).DestinationTable;
  if (Way.End == "graph")
    return Rows.GraphTable;
  return Way.End == "src" ? Rows.SourceTable : Rows.DestinationTable;
}

/// Its ancestors get theirs first.
void addTime(Dataset &Data, const plan::Model &Model, size_t Position,
             const std::string &Name) {
  Table &Rows = Data.Tables[Position];
  if (Rows.findField(Name) != nullptr)
    return;
  const plan::InheritedTime &Way =
      Model.Tables[Position].Origin.Inherited.at(Name);
  addTime(Data, Model, static_cast<size_t>(parentOf(Data, Rows, Way)),
          Way.Field);
  Rows.Fields.push_back(inheritTime(Data, Rows, Way));
  Rows.Fields.back().Name = Name;
  Rows.UndeclaredDates.clear();
}

int64_t readBoundary(const Table &Rows, const Field &Time, const char *Key,
                     const std::string &Text) {
  if (Text.empty())
    return Never;
  const auto Date = parseInstant(Text), Integer = parseInteger(Text);
  const bool IsEmpty =
      std::ranges::count(*Time.Times, NoTime) == std::ssize(*Time.Times);
  if (const auto Value = Time.Dated || (IsEmpty && Date) ? Date : Integer)
    return *Value;
  throw Error(fmt::format(
      "the model gives '{}' `{} = {}`, but its field '{}' holds {}", Rows.Name,
      Key, quote(Text), Time.Name,
      Time.Dated ? "dates; write one as \"2024-01-31\""
                 : "integers; write one, or give the field a `date_format`"));
}

void splitByDate(Table &Rows, const plan::TableOrigin &Origin) {
  const Field &Time = Rows.field(Origin.SplitTime);
  const int64_t Test = readBoundary(Rows, Time, "test_from", Origin.TestFrom),
                Validation =
                    readBoundary(Rows, Time, "val_from", Origin.ValidationFrom);
  if (Validation != Never && Validation > Test)
    throw Error(fmt::format(
        "the model gives '{}' a `val_from` that is after its `test_from`",
        Rows.Name));
  Array<Split> Splits(static_cast<size_t>(Rows.Rows));
  std::ranges::transform(*Time.Times, Splits.begin(), [&](int64_t At) {
    if (At < std::min(Validation, Test))
      return At == NoTime ? Split::None : Split::Train;
    return At < Test ? Split::Validation : Split::Test;
  });
  if (const auto Undated = std::ranges::count(Splits, Split::None))
    note(fmt::format("the {} rows of '{}' that have no time are in no split",
                     Undated, Rows.Name));
  Rows.Splits = std::move(Splits);
}

} // namespace

plan::Model withoutInheritedTimes(plan::Model Model) {
  for (plan::Table &Set : Model.Tables)
    std::erase_if(Set.Fields, [&](const plan::Field &Each) {
      return Set.Origin.Inherited.contains(Each.Name);
    });
  return Model;
}

Field inheritTime(const Dataset &Data, const Table &Rows,
                  const plan::InheritedTime &Way) {
  const Field &From =
      Data.Tables[static_cast<size_t>(parentOf(Data, Rows, Way))].field(
          Way.Field);
  std::span<const NodeId> Children, Parents = Rows.Graphs->span();
  if (Way.End.empty()) {
    Children = Data.table(Way.Edges).Sources->span();
    Parents = Data.table(Way.Edges).Destinations->span();
  } else if (Way.End != "graph") {
    Parents = (Way.End == "src" ? Rows.Sources : Rows.Destinations)->span();
  }
  const std::span<const int64_t> Known = From.Times->span();
  Array<int64_t> Times(static_cast<size_t>(Rows.Rows));
  std::ranges::fill(Times, NoTime);
  for (size_t I = 0; I < Parents.size(); ++I) {
    int64_t &Time =
        Times[Children.empty() ? I : static_cast<size_t>(rowOf(Children[I]))];
    Time = std::max(Time,
                    seenAfter(Known[static_cast<size_t>(rowOf(Parents[I]))]));
  }
  std::ranges::replace(Times, Never, NoTime);
  return {.Name = Way.Field,
          .Kind = plan::FieldKind::Time,
          .Times = std::move(Times),
          .Dated = From.Dated};
}

void applyDeclaredTimes(Dataset &Data, const plan::Model &Model,
                        const LoadOptions &Options) {
  for (size_t I = 0; I < Data.Tables.size(); ++I) {
    const plan::Table &Set = Model.Tables[I];
    for (const auto &Entry : Set.Origin.Inherited)
      addTime(Data, Model, I, Entry.first);
    if (!Set.Origin.SplitTime.empty() && readsSplit(Set, Options))
      splitByDate(Data.Tables[I], Set.Origin);
  }
}

} // namespace gnnc::data
