#ifndef GNNC_IMPORTER_INIT_NETWORK_H
#define GNNC_IMPORTER_INIT_NETWORK_H

#include "importer/init/Recipe.h"

namespace gnnc::importer {

/// A `model` block of standard layers, after the constants that it uses. It has
/// no parameter that the loss cannot reach.
std::string printNetwork(const data::Dataset &Data, const Recipe &Chosen);

} // namespace gnnc::importer

#endif
