#ifndef GNNC_RUNTIME_DATA_LOAD_LOAD_H
#define GNNC_RUNTIME_DATA_LOAD_LOAD_H

#include "runtime/data/load/Folds.h"
#include "runtime/support/CommandFiles.h"

namespace gnnc::data {

/// Loads a table folder, or opens a store or this rank's part of a cut. Throws
/// an Error that names the place and the cause if the data does not fit
/// `Model`.
Dataset load(const std::filesystem::path &Path, const plan::Model &Model,
             const LoadOptions &Options = {}, Fold Wanted = {});

/// Lists what a store or a table folder is made of, with the tables that
/// `Model` does not declare, and the names that a new file may not take: those
/// of a table that the folder has or `Model` declares.
void listDataFiles(const std::filesystem::path &Path, const plan::Model &Model,
                   CommandFiles &Files);

} // namespace gnnc::data

#endif
