// NetworkX's edge lists, whose lines end in a Python dict:
// `a b {'weight': 2, 'kind': 'road'}`.

#ifndef GNNC_IMPORTER_LAYOUTS_NETWORKX_H
#define GNNC_IMPORTER_LAYOUTS_NETWORKX_H

#include "importer/layouts/Lines.h"

namespace gnnc::importer {

/// Opens such a file with the columns `src`, `dst` and one for each key. Null
/// if its first line is not of that form.
std::function<Rows()> findNetworkXOpener(const fs::path &Path);

} // namespace gnnc::importer

#endif
