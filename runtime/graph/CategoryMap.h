#ifndef GNNC_RUNTIME_GRAPH_CATEGORYMAP_H
#define GNNC_RUNTIME_GRAPH_CATEGORYMAP_H

#include "runtime/abi/Plan.h"
#include "runtime/graph/Rows.h"

namespace gnnc {

/// Applies a map of the kind Field to rows of `Table`. `Out` may be `Rows`.
/// An empty label, an unseen name and a number out of range go to -1. If the
/// map's range has a row more than the field has values, all that training has
/// not met goes there instead.
void gatherCategories(const plan::Plan &Plan, const plan::Map &Map,
                      const data::Table &Table, RowSpan Rows, RowList &Out);

} // namespace gnnc

#endif
