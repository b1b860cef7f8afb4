// Decides how a first model reads a field as an input.

#ifndef GNNC_IMPORTER_INIT_ENCODERS_H
#define GNNC_IMPORTER_INIT_ENCODERS_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// Whether whole numbers under this name count or measure something.
bool isAmountName(std::string_view Name);

/// With just enough room for its values. `ByName` numbers them as names even if
/// they are numbers.
void declareCategory(Use &Chosen, bool ByName);

/// Sets its role and its declaration, or says in its remark why it is no input.
/// `Splits` are its table's.
void chooseEncoder(Use &Chosen, std::span<const data::Split> Splits);

} // namespace gnnc::importer

#endif
