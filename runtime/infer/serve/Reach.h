// How far from the rows that are asked about a program reads.

#ifndef GNNC_RUNTIME_INFER_SERVE_REACH_H
#define GNNC_RUNTIME_INFER_SERVE_REACH_H

#include "runtime/abi/Plan.h"
#include "runtime/data/Dataset.h"

namespace gnnc::serve {

enum class WalkUse : uint8_t {
  /// Later hops go on from the other ends.
  Follow,
  /// The edges must be there, but nothing is computed at their other ends.
  Hold,
  /// Only their number counts, which the store knows unless a request has
  /// changed it.
  Count,
};

/// The edges of a table that have one end at the nodes reached so far. A node
/// table stands for its members, which lead from the graphs to their nodes.
struct Walk {
  int Table;
  bool AtSource;
  WalkUse Use;

  auto operator<=>(const Walk &) const = default;
};

using Hops = std::vector<std::set<Walk>>;

/// A whole edge set, and whether its edges are counted at their sources.
using CountedEnd = std::pair<SetId, bool>;

/// What a Count or Degree buffer counts, if that is all the edges at an end.
std::optional<CountedEnd> countedEndOf(const plan::Plan &Plan,
                                       const plan::Buffer &Input);

/// The program that gives some outputs, and the rows that it needs for them.
/// Those are never too few.
struct Reach {
  plan::Role Role = plan::Role::Predict;
  plan::Mode Mode = plan::Mode::Whole;
  std::vector<std::string> Outputs;
  /// Nearest first.
  Hops Walks;
  /// What the walks that only count stand for.
  std::set<CountedEnd> Degrees;
  /// Whether every graph that is present must be complete.
  bool WholeGraphs = false;
  /// Whether a requirement may fail just because a row's neighbours are absent.
  bool ChecksRim = false;
  /// Why it needs every row, or nothing.
  std::string NeedsAll;
  /// Why no program can give them, or nothing.
  std::string Refusal;
};

/// For outputs on the scored pairs, or on one table.
Reach findReach(const plan::Plan &Plan, const data::Dataset &Data,
                plan::Role Role, std::vector<std::string> Outputs, bool Timed);

} // namespace gnnc::serve

#endif
