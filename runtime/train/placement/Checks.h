// Refuses what a placement file asks and a run would not do.

#ifndef GNNC_RUNTIME_TRAIN_PLACEMENT_CHECKS_H
#define GNNC_RUNTIME_TRAIN_PLACEMENT_CHECKS_H

#include "runtime/feed/Runner.h"
#include "runtime/train/placement/PlacementFile.h"

#include <string>

namespace gnnc {

/// Why the ranks' shares of a batch must stay as they are, or nothing.
std::string whySharesAreFixed(const Runner &Trainer);

/// Throws an Error for a key that means nothing to this model, device and data.
void checkPlaces(const PlacementFile &File, const Runner &Trainer);

/// Throws an Error if the memory plan could not do as this rank was asked.
void checkObeyed(const PlacementFile &File, const Runner &Trainer,
                 const Placement &Placed);

} // namespace gnnc

#endif
