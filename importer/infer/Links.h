// Finds the set that each `src`, `dst` and `graph` column refers to, by which
// table holds a sample of its ids.

#ifndef GNNC_IMPORTER_INFER_LINKS_H
#define GNNC_IMPORTER_INFER_LINKS_H

#include "importer/infer/IdColumns.h"

namespace gnnc::importer {

/// Stands for the name of a set that is still to be found.
inline constexpr const char *UnknownSet = "?";

/// Replaces each `UnknownSet`. Throws an Error where the data leaves a choice.
void resolveLinks(std::deque<TableIds> &Tables);

} // namespace gnnc::importer

#endif
