// Settles how a dataset's float fields are encoded, from the weights and from
// the training rows.

#ifndef GNNC_RUNTIME_MODEL_ENCODINGS_H
#define GNNC_RUNTIME_MODEL_ENCODINGS_H

#include "runtime/feed/links/LinkData.h"
#include "runtime/model/weights/Transfer.h"

namespace gnnc {

/// Encodes freshly loaded data, and the copies that `Links` has of it. Adds to
/// `Fresh` the parameters whose names are dropped. `Links` and `Given` may be
/// null. Throws an Error if a set has no room for the names of training.
void settleEncodings(const plan::Plan &Plan, data::Dataset &Data,
                     LinkData *Links, const WeightsFile *Given, WeightsUse Use,
                     const std::string &Time, FreshParameters &Fresh);

/// Whether the weights say how the field is standardised.
bool isGiven(const plan::Standardization &Wanted, const WeightsFile *Given,
             const FreshParameters &Fresh);

} // namespace gnnc

#endif
