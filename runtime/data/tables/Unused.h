#ifndef GNNC_RUNTIME_DATA_TABLES_UNUSED_H
#define GNNC_RUNTIME_DATA_TABLES_UNUSED_H

#include "runtime/abi/Model.h"
#include "runtime/data/tables/Source.h"

namespace gnnc::data {

/// The headings of the table of `Set` that `Model` neither reads nor skips.
std::vector<std::string> findUnusedColumns(const DataSource &Files,
                                           const plan::Model &Model,
                                           const plan::Table &Set);

/// Notes those of every set, and the tables that it neither reads nor skips.
void noteUnused(const DataSource &Files, const plan::Model &Model);

} // namespace gnnc::data

#endif
