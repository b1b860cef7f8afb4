#ifndef GNNC_RUNTIME_DATA_DATAFILES_H
#define GNNC_RUNTIME_DATA_DATAFILES_H

#include "runtime/abi/Model.h"
#include "runtime/support/CommandFiles.h"

namespace gnnc::data {

/// Lists what a store or a table folder is made of, with the tables that
/// `Model` does not declare, and the names that a new file may not take: those
/// of a table that the folder has or `Model` declares.
void listDataFiles(const std::filesystem::path &Path, const plan::Model &Model,
                   CommandFiles &Files);

} // namespace gnnc::data

#endif
