#ifndef GNNC_IMPORTER_MODELFILE_H
#define GNNC_IMPORTER_MODELFILE_H

#include "importer/infer/Edits.h"

namespace gnnc::importer {

/// Asks the `gnnc` beside this program for the `data` block of a model. Its
/// messages go to standard error.
plan::Model readModel(const fs::path &Model,
                      const std::vector<std::string> &Defines);

/// As `gnnc fmt` lays it out.
std::string formatModel(const std::string &Text);

/// Gives the sets that a layout has named the names that `Model` has for them,
/// where there is only one choice.
void adoptNames(Draft &Given, const plan::Model &Model);

/// `Model` as an import reads it. Values that a fill replaces stay empty in the
/// store, and labels and unused fields are read if the data has them.
plan::Model schemaToImport(plan::Model Model, const data::DataSource &Source);

} // namespace gnnc::importer

#endif
