// The nonzero entries of a float field.

#ifndef GNNC_RUNTIME_FEED_STRUCTURE_NONZEROS_H
#define GNNC_RUNTIME_FEED_STRUCTURE_NONZEROS_H

#include "runtime/feed/structure/Rows.h"

namespace gnnc {

/// In order of row, and then of column.
struct Nonzeros {
  RowList Rows, Columns;
  std::vector<float> Values;
};

/// Of the field's rows that `Chosen` lists, which are numbered by that list.
void findNonzeros(const data::Field &Field, RowSpan Chosen, Nonzeros &Out);

/// Whether so few numbers are nonzero that walking them beats a dense product.
bool isSparse(const data::Field &Field);

} // namespace gnnc

#endif
