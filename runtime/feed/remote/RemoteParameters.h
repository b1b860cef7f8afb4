#ifndef GNNC_RUNTIME_FEED_REMOTE_REMOTEPARAMETERS_H
#define GNNC_RUNTIME_FEED_REMOTE_REMOTEPARAMETERS_H

#include "runtime/data/OwnerRoute.h"
#include "runtime/feed/Runner.h"

namespace gnnc {

/// From the rows that the latest sample has of a per-node parameter, or of its
/// gradient, to their owners. All ranks call it at once, on the main thread.
data::OwnerRoute routeToOwners(const Runner &Steps,
                               const plan::Buffer &Sampled);

/// Has a runner of samples on parts fetch those rows. They change with every
/// step, so this cannot be done ahead. `FindOwned` gives the part's own.
void fetchParameters(
    Runner &Steps,
    const std::function<Address(const plan::Buffer &)> &FindOwned);

} // namespace gnnc

#endif
