// Gives scored pairs the values of the edges that they are made from.

#ifndef GNNC_FRONTEND_TERMS_SCOREDPAIRS_H
#define GNNC_FRONTEND_TERMS_SCOREDPAIRS_H

#include "frontend/terms/Context.h"

namespace gnnc::frontend {

/// A tensor or category on `g`, as a value on `To`, which is `pairs(g)`.
/// Held-out edges carry no messages and so have no rows in `g`: the value is
/// computed again from their own fields and ends.
Term moveToPairs(Context &Ctx, const Term &T, Domain To);

/// Reports if `Edges` are scored pairs, on which `What` has no meaning.
bool carriesMessages(Context &Ctx, Domain Edges, std::string_view What);

} // namespace gnnc::frontend

#endif
