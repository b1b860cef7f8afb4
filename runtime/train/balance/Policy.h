// What turns the ranks' measured loads into their next shares.

#ifndef GNNC_RUNTIME_TRAIN_BALANCE_POLICY_H
#define GNNC_RUNTIME_TRAIN_BALANCE_POLICY_H

#include "runtime/abi/gnnc_policy.h"

#include <functional>
#include <span>
#include <string>

namespace gnnc {

/// Changes the latest shares, as GnncPolicy::Decide does, or throws an Error.
using SharePolicy =
    std::function<void(const GnncMeasures &Measures, std::span<double> Shares)>;

/// Gives each rank rows in proportion to its rows for a busy second.
SharePolicy policyOfSpeed();

/// Throws an Error unless the file is a library with a policy of this version.
SharePolicy loadPolicy(const std::string &Library);

} // namespace gnnc

#endif
