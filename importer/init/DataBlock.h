#ifndef GNNC_IMPORTER_INIT_DATABLOCK_H
#define GNNC_IMPORTER_INIT_DATABLOCK_H

#include "importer/init/Routes.h"

namespace gnnc::importer {

/// The `data` block, with all that was inferred, and a reason for each field
/// that is not used and each table that is not among `Read`.
std::string printDataBlock(const Recipe &Chosen, const TableSet &Read);

} // namespace gnnc::importer

#endif
