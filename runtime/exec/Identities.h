#ifndef GNNC_RUNTIME_EXEC_IDENTITIES_H
#define GNNC_RUNTIME_EXEC_IDENTITIES_H

#include "runtime/abi/Plan.h"

#include <map>

namespace gnnc {

/// Numbers values by how they are made, across programs. Training and
/// evaluation often start with the same work on the features, and can then
/// share its result.
class Identities {
public:
  /// A number for each buffer. Inputs, and invariants, that have the same
  /// number have the same content on the same rows.
  std::vector<int> identify(const plan::Program &Program);

private:
  /// A name and the numbers that, with it, decide a value.
  using Recipe = std::pair<std::string, std::vector<int64_t>>;

  int numberOf(Recipe Made);

  std::map<Recipe, int> Numbers;
};

} // namespace gnnc

#endif
