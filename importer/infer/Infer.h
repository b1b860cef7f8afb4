#ifndef GNNC_IMPORTER_INFER_INFER_H
#define GNNC_IMPORTER_INFER_INFER_H

#include "importer/infer/Edits.h"
#include "importer/support/Progress.h"

namespace gnnc::importer {

/// Reads every table once, and completes the draft with the keys, ends, foreign
/// keys and fields that hold all of the data. Notes what it finds, and throws
/// an Error where names and data leave a choice.
void inferSchema(const Layout &Data, Draft &Given, Progress &Meter);

} // namespace gnnc::importer

#endif
