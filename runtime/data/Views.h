// The fields that programs read in place of a target, so that no held-out label
// reaches the network or a training loss.

#ifndef GNNC_RUNTIME_DATA_VIEWS_H
#define GNNC_RUNTIME_DATA_VIEWS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Adds or renews those that `Model` reads. The splits must be final. In a
/// table that has none, the training rows are those that have a label, or all
/// if it shows none.
void addViews(const plan::Model &Model, Dataset &Data);

/// Replaces the views of edges that are only asked about, which are in no
/// split.
void hideLabels(const plan::Table &Declared, Table &Asked);

/// Replaces the views of edges whose labels are all known.
void showLabels(const plan::Table &Declared, Table &Known);

} // namespace gnnc::data

#endif
