#ifndef GNNC_IMPORTER_INFER_ENDS_H
#define GNNC_IMPORTER_INFER_ENDS_H

#include "importer/infer/Edits.h"
#include "runtime/data/Dataset.h"

namespace gnnc::importer {

/// Throws an Error if an edge table was taken to have one set at both ends, but
/// its ids suggest two that are numbered alike.
void checkInferredEnds(const Draft &Given, const data::Dataset &Data);

} // namespace gnnc::importer

#endif
