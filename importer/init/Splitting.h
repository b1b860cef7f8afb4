// The splits that a first model will train with.

#ifndef GNNC_IMPORTER_INIT_SPLITTING_H
#define GNNC_IMPORTER_INIT_SPLITTING_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// One for each table, which is empty if the table will have none.
std::vector<Lazy<Array<data::Split>>> findSplits(const data::Dataset &Data,
                                                 const Recipe &Chosen);

} // namespace gnnc::importer

#endif
