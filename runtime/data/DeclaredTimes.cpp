#include "runtime/data/DeclaredTimes.h"

#include "runtime/data/Times.h"
#include "runtime/data/Totals.h"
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

void addInheritedTime(const Dataset &Data, Table &Rows, const std::string &Name,
                      const plan::InheritedTime &Way) {
  Field Time = inheritTime(Data, Rows, Way);
  Time.Name = Name;
  // A node in the halo may lack some of the edges to its parents.
  if (Way.End.empty())
    fillHalo(Data, Rows, Time.Times);
  agreeOnField(Data, Rows, Time);
  if (const auto Undated = countValue(Data, Rows, Time.Times->span(), NoTime))
    noteOnce(fmt::format(
        "{} of the {} rows of '{}' inherit no time from '{}.{}', and so are "
        "undated",
        Undated, wholeRows(Rows), Rows.Name,
        Data.Tables[parentOf(Data, Rows, Way)].Name, Way.Field));
  Rows.Fields.push_back(std::move(Time));
  Rows.UndeclaredDates.clear();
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
  addInheritedTime(Data, Rows, Name, Way);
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
  const Field &From = Data.Tables[parentOf(Data, Rows, Way)].field(Way.Field);
  std::span<const NodeId> Children, Parents = Rows.Graphs->span();
  if (Way.End.empty()) {
    Children = Data.table(Way.Edges).Sources->span();
    Parents = Data.table(Way.Edges).Destinations->span();
  } else if (Way.End != "graph") {
    Parents = (Way.End == "src" ? Rows.Sources : Rows.Destinations)->span();
  }
  const std::span<const int64_t> Known = From.Times->span();
  Array<int64_t> Times(Rows.Rows);
  std::ranges::fill(Times, NoTime);
  for (size_t I = 0; I < Parents.size(); ++I) {
    int64_t &Time =
        Times[Children.empty() ? I : static_cast<size_t>(rowOf(Children[I]))];
    Time = std::max(Time, seenAfter(Known[rowOf(Parents[I])]));
  }
  std::ranges::replace(Times, Never, NoTime);
  return {.Name = Way.Field,
          .Kind = plan::FieldKind::Time,
          .Times = std::move(Times),
          .Dated = From.Dated};
}

void inheritTimes(Dataset &Data, const plan::Model &Model) {
  for (size_t I = 0; I < Data.Tables.size(); ++I)
    for (const auto &Entry : Model.Tables[I].Origin.Inherited)
      addTime(Data, Model, I, Entry.first);
}

void inheritTimes(const Dataset &Data, const plan::Table &Declared,
                  Table &Rows) {
  for (const auto &[Name, Way] : Declared.Origin.Inherited)
    if (Rows.findField(Name) == nullptr)
      addInheritedTime(Data, Rows, Name, Way);
}

} // namespace gnnc::data
