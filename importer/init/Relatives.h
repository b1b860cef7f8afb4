// What a time bound means for the tables around those that have times.

#ifndef GNNC_IMPORTER_INIT_RELATIVES_H
#define GNNC_IMPORTER_INIT_RELATIVES_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Undated rows that refer to the predicted nodes are parts of them, as an
/// order's lines are, if nearly every node has some. Otherwise they may be what
/// came of them, as disputes are, and this throws an Error that asks.
void settleParts(Recipe &Chosen);

/// Dates the nodes that have no time but a dated parent.
void inheritTimes(Recipe &Chosen);

/// Warns of each dated table whose rows all come after the nodes that they are
/// about.
void checkHistory(const Recipe &Chosen);

} // namespace gnnc::importer

#endif
