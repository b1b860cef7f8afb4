// Keeps the labels of held-out edges from reaching a model through copies of
// those edges. A link model's own table is left to LinkData.

#ifndef GNNC_RUNTIME_FEED_LINKS_EDGELABELS_H
#define GNNC_RUNTIME_FEED_LINKS_EDGELABELS_H

#include "runtime/abi/Plan.h"
#include "runtime/data/Dataset.h"

#include <set>

namespace gnnc {

/// What `hideCopiedLabels` has found.
struct CopiedLabels {
  /// The mirrors that have blanked fields, each with its labelled table.
  std::map<int, int> Blanked;
  /// The tables whose edges are held out together with their reverses.
  std::set<int> Undirected;
};

/// For each edge table that has a label and a split:
///
/// - If an edge and its reverse share their label, they are held out together.
/// - A mirror's fields that may repeat the label are blanked outside the
///   training rows. That is any field of a label's width, unless the labelled
///   table has an input of its name.
/// - A mirror of only the edges with certain labels, such as the positive ones,
///   loses its copies of the held-out edges.
CopiedLabels hideCopiedLabels(const plan::Plan &Plan, data::Dataset &Data,
                              const std::string &Time);

} // namespace gnnc

#endif
