// Looks for settings under which a run fits into memory. Both functions leave
// the session with no runners.

#ifndef GNNC_RUNTIME_TRAIN_FITTING_H
#define GNNC_RUNTIME_TRAIN_FITTING_H

#include "runtime/model/Session.h"
#include "runtime/train/Settings.h"

namespace gnnc {

/// The largest power of two, up to 1024, that fits on every rank; else 1.
int64_t chooseBatchSize(Session &Model, const Settings &Given);

/// A sentence on what to change.
std::string suggestSettings(Session &Model, const Settings &Given);

} // namespace gnnc

#endif
