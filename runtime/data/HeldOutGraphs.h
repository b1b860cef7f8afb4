// Keeps the validation and test graphs of a graph set out of training.

#ifndef GNNC_RUNTIME_DATA_HELDOUTGRAPHS_H
#define GNNC_RUNTIME_DATA_HELDOUTGRAPHS_H

#include "runtime/data/Dataset.h"

namespace gnnc::data {

/// Comes before any table takes its graphs' split.
///
/// If a loss or metric goes by the graphs' split, a node or edge in a held-out
/// graph stops being a training row, whatever its own split says. Scored links
/// keep theirs, which says that they carry messages, but are not counted.
///
/// Each table of a graph set gets the view plan::CountedField.
void holdOutGraphs(Dataset &Data, const plan::Model &Model,
                   const LoadOptions &Options);

} // namespace gnnc::data

#endif
