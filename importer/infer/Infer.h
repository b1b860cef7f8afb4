#ifndef GNNC_IMPORTER_INFER_INFER_H
#define GNNC_IMPORTER_INFER_INFER_H

#include "importer/Progress.h"
#include "importer/layouts/Layout.h"

namespace gnnc::importer {

/// Reads every table once, and returns sets and fields that hold all of the
/// data. Says what it guesses, and throws an Error where it cannot.
plan::Model inferSchema(const Layout &Data, Progress &Meter);

} // namespace gnnc::importer

#endif
