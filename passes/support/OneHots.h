// A product with the one-hot row of a category is a look-up in the weight.

#ifndef GNNC_PASSES_SUPPORT_ONEHOTS_H
#define GNNC_PASSES_SUPPORT_ONEHOTS_H

#include "passes/support/Chains.h"

namespace gnnc::gnn {

/// Whether `V` is the one-hot row of a category, a slice of one or a choice
/// among them, and so wide that a look-up is cheaper than a product.
bool isWideOneHot(Value V);

/// The value of `Product` as a look-up, or null.
Value lookUpOneHot(Builder &B, const LinearMap &Product);

} // namespace gnnc::gnn

#endif
