// The keys of a placement file that stand for flags.

#ifndef GNNC_RUNTIME_CLI_PLACING_H
#define GNNC_RUNTIME_CLI_PLACING_H

#include "runtime/cli/CommandLine.h"
#include "runtime/device/Ranks.h"
#include "runtime/train/placement/PlacementFile.h"

namespace gnnc {

/// Settles the device and the number of ranks. Throws an Error if a flag
/// decides what the file does.
void placeJob(const PlacementFile &File, Arguments &Given);

/// Settles this rank's threads and cache. `Started` may be null.
void placeRank(const PlacementFile &File, const Job *Started, Arguments &Given);

} // namespace gnnc

#endif
