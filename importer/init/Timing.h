// Decides a first model's time bound, and which field dates each table.

#ifndef GNNC_IMPORTER_INIT_TIMING_H
#define GNNC_IMPORTER_INIT_TIMING_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Gives `Chosen` a bound if the table that it predicts has dates. Throws an
/// Error that names the flag to give where the data does not settle a time.
void chooseTimes(const InitOptions &Options, Recipe &Chosen);

} // namespace gnnc::importer

#endif
