#ifndef GNNC_IMPORTER_INFER_INFER_H
#define GNNC_IMPORTER_INFER_INFER_H

#include "importer/infer/Edits.h"
#include "runtime/support/ProgressLine.h"

namespace gnnc::importer {

/// Reads every table once, and completes the draft with the keys, ends, foreign
/// keys and fields that hold all of the data. Notes what it finds, and throws
/// an Error where names and data leave a choice.
void inferSchema(const Layout &Data, Draft &Given, ProgressLine &Meter);

} // namespace gnnc::importer

#endif
