#include "importer/init/Relatives.h"

#include "importer/init/Splitting.h"
#include "runtime/data/DeclaredTimes.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>

#include <numeric>

namespace gnnc::importer {
namespace {

/// Each row has one edge, as an order's line has to its order.
bool leadsToParent(const data::Table &Edges, const data::Table &Rows) {
  const auto &Offsets = Edges.Outgoing->Offsets;
  return Edges.Rows == Rows.Rows &&
         std::ranges::adjacent_find(Offsets) == Offsets.end();
}

/// A row cannot be older than any of its parents, so it takes the time of the
/// one that is the latest. Null if it has no dated parent.
Use *inheritTime(data::Table &Rows, Recipe &Chosen) {
  std::vector<std::pair<plan::InheritedTime, data::Field>> Ways;
  for (const data::Table &Edges : Chosen.Data.Tables) {
    if (Edges.Kind != plan::TableKind::Edges ||
        &Chosen.at(Edges.SourceTable) != &Rows)
      continue;
    const Use *Time = Chosen.timeOf(Chosen.at(Edges.DestinationTable));
    if (Time == nullptr || !leadsToParent(Edges, Rows))
      continue;
    data::Dataset Dated = Chosen.Data;
    Dated.Tables[static_cast<size_t>(Edges.DestinationTable)].Fields = {
        asTime(Time->Values)};
    Ways.push_back({{.Edges = Edges.Name, .Field = Time->Declared.Name},
                    data::inheritTime(Dated, Rows,
                                      {.Edges = Edges.Name,
                                       .Field = Time->Values.Field->Name})});
  }
  const auto Latest = std::ranges::max_element(Ways, {}, [](const auto &Way) {
    return std::accumulate(Way.second.Times->begin(), Way.second.Times->end(),
                           0.0L);
  });
  if (Latest == Ways.end())
    return nullptr;
  std::string Name = Latest->first.Field;
  while (Rows.findField(Name) != nullptr)
    Name += '_';
  Chosen.originOf(Rows).Inherited[Name] = Latest->first;
  Rows.Fields.push_back(std::move(Latest->second));
  Rows.Fields.back().Name = Name;
  return &Chosen.Uses.emplace_back(
      Use{.Values = summarize(Rows, Rows.Fields.back()),
          .Declared = {.Name = Name}});
}

/// Rows that refer to the predicted nodes: those of an edge table, or those
/// that have a foreign key.
struct Children {
  const data::Table *Rows;
  /// For each edge, the predicted node and the row.
  const Array<data::NodeId> *Parents, *Own;
};

std::vector<Children> findChildren(const Recipe &Chosen) {
  std::vector<Children> Found;
  for (const data::Table &Edges : Chosen.Data.Tables) {
    if (Edges.Kind != plan::TableKind::Edges || Edges.Rows == 0 ||
        Edges.SourceTable == Edges.DestinationTable)
      continue;
    const data::Table &From = Chosen.at(Edges.SourceTable);
    const bool IsKey =
        Chosen.timeOf(Edges) == nullptr && leadsToParent(Edges, From);
    if (&Chosen.at(Edges.DestinationTable) == Chosen.Target)
      Found.push_back({IsKey || Chosen.timeOf(From) != nullptr ? &From : &Edges,
                       &*Edges.Destinations, &*Edges.Sources});
    else if (&From == Chosen.Target && !IsKey &&
             Chosen.Block.Tables[Chosen.positionOf(Edges)]
                 .Origin.ForeignKey.empty())
      Found.push_back({&Edges, &*Edges.Sources, &*Edges.Destinations});
  }
  return Found;
}

} // namespace

void settleParts(Recipe &Chosen) {
  const data::Table &Target = *Chosen.Target;
  for (const Children &Each : findChildren(Chosen)) {
    if (Chosen.timeOf(*Each.Rows) != nullptr ||
        Chosen.Timeless.contains(Each.Rows))
      continue;
    Array<uint8_t> Has(static_cast<size_t>(Target.Rows));
    for (const data::NodeId Parent : *Each.Parents)
      Has[static_cast<size_t>(data::rowOf(Parent))] = 1;
    const int64_t Count = std::ranges::count(Has, 1);
    if (10 * Count < 9 * Target.Rows)
      throw Error(fmt::format(
          "'{0}' has no time, and only {1} of the {2} rows of '{3}' have a row "
          "there, so it may record what came of them; give --timeless {0} if "
          "it is known when they are predicted, and otherwise --skip {0}",
          Each.Rows->Name, Count, Target.Rows, Target.Name));
    Chosen.Timeless.insert(Each.Rows);
    Chosen.Reasons.push_back(fmt::format(
        "The rows of {0} have no time, and are taken as parts of {1}; if they "
        "come later, give --skip {0}",
        Each.Rows->Name, Target.Name));
  }
}

void inheritTimes(Recipe &Chosen) {
  // Parents come first, so this goes on until nothing changes.
  for (bool Changed = true; std::exchange(Changed, false);) {
    for (data::Table &Rows : Chosen.Data.Tables) {
      if (Rows.Kind != plan::TableKind::Nodes ||
          Chosen.Timeless.contains(&Rows) || Chosen.timeOf(Rows) != nullptr)
        continue;
      if (Use *Time = inheritTime(Rows, Chosen)) {
        Time->Kind = Use::Role::Time;
        Time->Declared.Kind = plan::FieldKind::Time;
        Time->Remark = "a row is known when its parent is";
        Changed = true;
      }
    }
  }
}

void checkHistory(const Recipe &Chosen) {
  for (const Children &Each : findChildren(Chosen)) {
    const Use *Time = Chosen.timeOf(*Each.Rows);
    const bool OnEdges = Each.Rows->Kind == plan::TableKind::Edges;
    bool IsSeen = Time == nullptr;
    for (size_t Edge = 0; !IsSeen && Edge < Each.Parents->size(); ++Edge)
      IsSeen =
          Time->Values.valueAt(
              OnEdges ? Edge
                      : static_cast<size_t>(data::rowOf((*Each.Own)[Edge])),
              0) <
          Chosen.Bound->Values.valueAt(
              static_cast<size_t>(data::rowOf((*Each.Parents)[Edge])), 0);
    if (!IsSeen)
      warn(fmt::format(
          "no row of '{}' is earlier than the {} of the row that it is about, "
          "so no prediction sees its own; to predict later than that, put the "
          "label in a table of its own, with a foreign key and the date of "
          "each prediction",
          Each.Rows->Name, Chosen.Bound->path()));
  }
}

} // namespace gnnc::importer
