// Opens the folder that `gnnc partition` wrote.

#ifndef GNNC_RUNTIME_DATA_LOAD_CUT_H
#define GNNC_RUNTIME_DATA_LOAD_CUT_H

#include "runtime/data/store/Store.h"

namespace gnnc::data {

/// This rank's part, or nothing if no rank sees parts at `Path`. All ranks call
/// it at once. Throws an Error unless theirs are all the parts of one cut.
std::optional<Store> openOwnPart(const std::filesystem::path &Path,
                                 Channel &Peers);

} // namespace gnnc::data

#endif
