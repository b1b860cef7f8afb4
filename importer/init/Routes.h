// The ways by which messages reach the rows that a first model judges.

#ifndef GNNC_IMPORTER_INIT_ROUTES_H
#define GNNC_IMPORTER_INIT_ROUTES_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

using TableSet = std::set<const data::Table *>;

/// An edge set, or its reverse.
struct Route {
  const data::Table *Edges, *From, *To;
  /// As the model spells it.
  std::string Expression;
  /// The most edges of one destination, and their number at the end of a
  /// typical edge.
  int64_t MostEdges = 0;
  double TypicalEdges = 0;

  bool isToOne() const { return MostEdges <= 1; }
};

/// The sets whose values are needed at some number of edges from the loss, and
/// the routes that bring them messages from the next hop.
struct Hop {
  TableSet Sets;
  std::vector<Route> Routes;
};

/// Both ways along every edge set that gives no label away.
std::vector<Route> findRoutes(const Recipe &Chosen);

std::vector<Route> routesInto(std::span<const Route> All,
                              const data::Table *Nodes);

/// Starts with the sets that the loss reads. Two hops take every route, and
/// further ones those that lead to a new table or to a single row.
std::vector<Hop> planHops(const Recipe &Chosen, std::span<const Route> All);

/// Whether the rows that are judged ask about other rows at some times, and are
/// no events themselves.
bool isTaskTable(const Recipe &Chosen);

} // namespace gnnc::importer

#endif
