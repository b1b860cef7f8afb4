#ifndef GNNC_IMPORTER_INFER_ENDS_H
#define GNNC_IMPORTER_INFER_ENDS_H

#include "importer/layouts/Layout.h"
#include "runtime/data/Dataset.h"

namespace gnnc::importer {

/// Whether the name of an edge table says that `Table` is at the end `Heading`.
bool isNamedEnd(std::string_view Edges, std::string_view Heading,
                std::string_view Table);

/// Throws an Error if an edge table was taken to have one set at both ends, but
/// its ids suggest two that are numbered alike.
void checkInferredEnds(const Layout &Files, const data::Dataset &Data);

} // namespace gnnc::importer

#endif
