// Settles what the numbers of a dataset's categories mean, from the weights and
// from the rows that training reads.

#ifndef GNNC_RUNTIME_MODEL_CATEGORIES_H
#define GNNC_RUNTIME_MODEL_CATEGORIES_H

#include "runtime/abi/Plan.h"
#include "runtime/model/weights/Transfer.h"

namespace gnnc {

/// For LoadOptions::KnownCategories. `Given` may be null.
std::map<std::string, data::Spelling> knownSpellings(const plan::Model &Model,
                                                     const WeightsFile *Given,
                                                     WeightsUse Use);

/// Numbers every category of freshly loaded data, and gives the parameters that
/// then take nothing from `Given`, which may be null. Throws an Error if
/// training has no room for a name, or evaluation meets an unknown class.
FreshParameters settleCategories(const plan::Plan &Plan, data::Dataset &Data,
                                 const WeightsFile *Given, WeightsUse Use,
                                 bool ScoresLabels, const std::string &Time);

/// Those of settled data, and those that `Given` has for other fields.
data::Vocabularies vocabulariesOf(const data::Dataset &Data,
                                  const WeightsFile *Given, WeightsUse Use);

} // namespace gnnc

#endif
