// The nonzero entries of a float field.

#ifndef GNNC_RUNTIME_GRAPH_ENTRIES_H
#define GNNC_RUNTIME_GRAPH_ENTRIES_H

#include "runtime/graph/Rows.h"

namespace gnnc {

/// In order of row, and then of column.
struct Entries {
  RowList Rows, Columns;
  std::vector<float> Values;
};

/// Of the field's rows that `Chosen` lists, which are numbered by that list.
void findEntries(const data::Field &Field, RowSpan Chosen, Entries &Out);

/// Whether so few numbers are nonzero that walking them beats a dense product.
bool isSparse(const data::Field &Field);

} // namespace gnnc

#endif
