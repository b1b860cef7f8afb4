// The command line's part in reading other tools' layouts.

#ifndef GNNC_IMPORTER_LAYOUTFLAGS_H
#define GNNC_IMPORTER_LAYOUTFLAGS_H

#include "importer/infer/Edits.h"
#include "runtime/support/Usage.h"

namespace gnnc::importer {

void addLayoutFlags(CLI::App &Command, LayoutOptions &Reading);

/// The words that would give these options.
std::vector<std::string> spellLayoutFlags(const LayoutOptions &Reading);

/// Edits come after a layout is read. This tells it which of its doubts they,
/// or a model, will settle.
void announceEdits(const Edits &Changes, bool HasModel, LayoutOptions &Reading);

} // namespace gnnc::importer

#endif
