// Reads what a program found for a `require`.

#ifndef GNNC_RUNTIME_ENGINE_WITNESS_H
#define GNNC_RUNTIME_ENGINE_WITNESS_H

#include "runtime/engine/Sizes.h"

#include <optional>

namespace gnnc {

/// The first row that fails, and the number to show for it.
struct Witness {
  int64_t Row = 0;
  float Shown = 0;
};

/// Waits for the program. Gives nothing if the condition holds.
std::optional<Witness>
findWitness(const plan::Program &Program, const plan::Requirement &Wanted,
            Device &Target, const Sizes &Now,
            const std::function<Address(BufferId)> &AddressOf);

/// The message, which the name of the row may follow.
std::string describeBreach(const plan::Program &Program,
                           const plan::Requirement &Wanted, float Shown);

} // namespace gnnc

#endif
