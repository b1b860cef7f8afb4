// Loss scales that work, and explanations of values that are not finite.

#ifndef GNNC_RUNTIME_TRAIN_FAULTS_H
#define GNNC_RUNTIME_TRAIN_FAULTS_H

#include "runtime/model/Session.h"

namespace gnnc {

/// Whether the gradients are, in the rows of all ranks. `Flat` follows the
/// layout.
bool allFinite(const Session &Model, std::span<const float> Flat);

/// Sets ever lower loss scales until `Works` says yes, and says whether it did.
/// Without loss scaling it tries only 1.
bool searchLossScale(Session &Model, const std::function<bool()> &Works);

/// Runs a batch of the pass under way again, with the random key that is set,
/// and says where its values stop being finite and what may help. The result
/// starts with a line break unless it is empty. All ranks call it.
std::string explainNonFinite(Runner &Trainer, int64_t Batch);

} // namespace gnnc

#endif
