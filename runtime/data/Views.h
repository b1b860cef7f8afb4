// The fields that programs read in place of a target, so that no held-out label
// reaches the network or a training loss, and those that encoders read.

#ifndef GNNC_RUNTIME_DATA_VIEWS_H
#define GNNC_RUNTIME_DATA_VIEWS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Adds or renews those that `Model` reads. The splits must be final. In a
/// table that has none, the training rows are those that have a label, or all
/// if it shows none. On parts, all ranks call it at once.
void addViews(const plan::Model &Model, Dataset &Data);
void addViews(const Dataset &Data, const plan::Table &Declared, Table &Rows);

/// Encodes further rows for a table as its own are. They are only asked about,
/// so their labels are hidden.
void encodeLike(Table &Further, const Table &Own, const plan::Table &Declared);

/// Replaces the views of edges that are only asked about, which are in no
/// split.
void hideLabels(const plan::Table &Declared, Table &Asked);

/// Replaces the views of edges whose labels are all known.
void showLabels(const plan::Table &Declared, Table &Known);

} // namespace gnnc::data

#endif
