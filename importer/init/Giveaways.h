// Finds the columns and edges that were made from the label.

#ifndef GNNC_IMPORTER_INIT_GIVEAWAYS_H
#define GNNC_IMPORTER_INIT_GIVEAWAYS_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Leaves out each input that the label decides: a copy of it, in other words
/// or units, in its own table or one step away. `Splits` are the label's.
void dropGiveaways(std::span<const data::Split> Splits, Recipe &Chosen);

} // namespace gnnc::importer

#endif
