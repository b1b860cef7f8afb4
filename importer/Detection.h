// Tells which layout or format some data is in, and opens it.

#ifndef GNNC_IMPORTER_DETECTION_H
#define GNNC_IMPORTER_DETECTION_H

#include "importer/layouts/Layout.h"

namespace gnnc::importer {

std::vector<std::string> formatNames();

/// Throws an Error if `Path` is in no known layout.
Layout openLayout(const fs::path &Path, const LayoutOptions &Options);

} // namespace gnnc::importer

#endif
