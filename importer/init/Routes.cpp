#include "importer/init/Routes.h"

#include <cmath>

namespace gnnc::importer {
namespace {

Route measureRoute(Route Way,
                   std::initializer_list<const Array<data::NodeId> *> Ends) {
  Array<int32_t> Degrees(static_cast<size_t>(Way.To->Rows));
  double Edges = 0;
  for (const Array<data::NodeId> *Nodes : Ends) {
    Edges += static_cast<double>(Nodes->size());
    for (const data::NodeId Node : *Nodes)
      ++Degrees[static_cast<size_t>(data::rowOf(Node))];
  }
  for (const int32_t Degree : Degrees) {
    Way.MostEdges = std::max<int64_t>(Way.MostEdges, Degree);
    Way.TypicalEdges += static_cast<double>(Degree) * Degree / Edges;
  }
  return Way;
}

/// The undated parts of predicted nodes are bounded only by way of those nodes.
bool showsLaterParts(const Recipe &Chosen, const data::Table &From,
                     const data::Table &To) {
  return Chosen.Bound != nullptr && Chosen.Timeless.contains(&From) &&
         &To != Chosen.Target &&
         std::ranges::any_of(Chosen.Block.Tables, [&](const plan::Table &Set) {
           return !Set.Origin.ForeignKey.empty() && Set.Source == From.Name &&
                  Set.Destination == Chosen.Target->Name;
         });
}

TableSet setsOfLoss(const Recipe &Chosen) {
  const data::Table &Target = *Chosen.Target;
  if (Target.Kind == plan::TableKind::Edges)
    return {&Chosen.at(Target.SourceTable),
            &Chosen.at(Target.DestinationTable)};
  TableSet Members;
  for (const data::Table &Nodes : Chosen.Data.Tables)
    if (Nodes.GraphTable >= 0 && &Chosen.at(Nodes.GraphTable) == &Target)
      Members.insert(&Nodes);
  return Members.empty() ? TableSet{&Target} : Members;
}

/// Whether it only leads back to where the last hop came from.
bool turnsBack(const Route &Way, std::span<const Route> Last) {
  return Way.isToOne() && !Last.empty() &&
         std::ranges::all_of(Last, [&](const Route &Before) {
           return Before.From != Way.To || Before.Edges == Way.Edges;
         });
}

} // namespace

std::vector<Route> findRoutes(const Recipe &Chosen) {
  std::vector<Route> Routes;
  for (const data::Table &Edges : Chosen.Data.Tables) {
    if (Edges.Kind != plan::TableKind::Edges || Edges.Rows == 0 ||
        Chosen.Giveaways.contains(&Edges))
      continue;
    const data::Table *From = &Chosen.at(Edges.SourceTable),
                      *To = &Chosen.at(Edges.DestinationTable);
    const auto *Sources = &*Edges.Sources, *Targets = &*Edges.Destinations;
    if (From == To) {
      Routes.push_back(
          measureRoute({&Edges, From, To, "undirected(" + Edges.Name + ")"},
                       {Sources, Targets}));
      continue;
    }
    if (!showsLaterParts(Chosen, *From, *To))
      Routes.push_back(measureRoute({&Edges, From, To, Edges.Name}, {Targets}));
    Routes.push_back(measureRoute(
        {&Edges, To, From, "reverse(" + Edges.Name + ")"}, {Sources}));
  }
  return Routes;
}

std::vector<Route> routesInto(std::span<const Route> All,
                              const data::Table *Nodes) {
  std::vector<Route> Found;
  std::ranges::copy_if(All, std::back_inserter(Found),
                       [&](const Route &Way) { return Way.To == Nodes; });
  return Found;
}

bool isTaskTable(const Recipe &Chosen) {
  constexpr int64_t RowsAtOneTime = 20;
  if (Chosen.Bound == nullptr || Chosen.Target->Kind != plan::TableKind::Nodes)
    return false;
  int Parents = 0;
  for (const data::Table &Edges : Chosen.Data.Tables) {
    if (Edges.Kind != plan::TableKind::Edges)
      continue;
    if (&Chosen.at(Edges.DestinationTable) == Chosen.Target)
      return false;
    if (&Chosen.at(Edges.SourceTable) == Chosen.Target)
      Parents += Edges.Rows == Chosen.Target->Rows ? 1 : 2;
  }
  const auto Times = static_cast<int64_t>(Chosen.Bound->Values.Distinct);
  return Parents == 1 && (Chosen.Target->Fields.size() <= 2 ||
                          (std::cmp_less_equal(Times, Summary::MostDistinct) &&
                           Times * RowsAtOneTime <= Chosen.Target->Rows));
}

std::vector<Hop> planHops(const Recipe &Chosen, std::span<const Route> All) {
  constexpr size_t FullHops = 2, MostHops = 4;
  // Under a bound, evaluation visits each seed's neighbourhood on its own.
  const double MostRows = Chosen.Bound != nullptr ? 5000 : HUGE_VAL;
  // A later export need not hold the earlier questions.
  const data::Table *Silent = isTaskTable(Chosen) ? Chosen.Target : nullptr;
  std::vector<Hop> Hops{{setsOfLoss(Chosen)}};
  TableSet Reached;
  std::map<const data::Table *, double> Rows;
  while (Hops.size() <= MostHops) {
    Hop &Now = Hops.back();
    const auto Last = Hops.size() > 1 ? std::span(Hops[Hops.size() - 2].Routes)
                                      : std::span<Route>();
    Reached.insert(Now.Sets.begin(), Now.Sets.end());
    Hop Next;
    std::map<const data::Table *, double> NextRows;
    for (const Route &Way : All) {
      const double Count = std::max(Rows[Way.To], 1.0) * Way.TypicalEdges;
      const bool IsNew = !Reached.contains(Way.From);
      if (!Now.Sets.contains(Way.To) || Way.From == Silent ||
          turnsBack(Way, Last) ||
          (!Way.isToOne() && !IsNew && Hops.size() > FullHops) ||
          (!Way.isToOne() && Rows[Way.To] > 2 && Count > MostRows))
        continue;
      Now.Routes.push_back(Way);
      Next.Sets.insert(Way.From);
      NextRows[Way.From] += Count;
    }
    if (Next.Sets.empty())
      break;
    Rows = std::move(NextRows);
    Hops.push_back(std::move(Next));
  }
  return Hops;
}

} // namespace gnnc::importer
