// The splits that a first model will train with.

#ifndef GNNC_IMPORTER_INIT_SPLITTING_H
#define GNNC_IMPORTER_INIT_SPLITTING_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// The field as a model that declares it a time will read it.
data::Field asTime(const Summary &Values);

/// One for each table, which is empty if the table will have none.
std::vector<Lazy<Array<data::Split>>> findSplits(const Recipe &Chosen);

} // namespace gnnc::importer

#endif
