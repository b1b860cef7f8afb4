// What the plan calls each of the dialect's kinds.

#ifndef GNNC_CODEGEN_PLAN_PLANKINDS_H
#define GNNC_CODEGEN_PLAN_PLANKINDS_H

#include "dialect/GnnOps.h"
#include "runtime/abi/Plan.h"

namespace gnnc::codegen {

plan::SetKind toPlan(gnn::SetKind Kind);
/// For a set that is built.
plan::BuildKind recipeFor(gnn::SetKind Kind);
plan::MapKind toPlan(gnn::MapKind Kind);
plan::Role toPlan(gnn::Role Kind);
plan::Mode toPlan(gnn::Mode Kind);
plan::RankSum toPlan(gnn::RankSum Kind);
plan::BufferKind toPlan(gnn::ArgumentKind Kind);

/// The kind of buffer that such a result is written to, if it has its own.
std::optional<plan::BufferKind> destinationOf(gnn::ResultKind Kind);
/// Its kind among a program's `Results`, if it is one of those.
std::optional<plan::ResultKind> listedAs(gnn::ResultKind Kind);

} // namespace gnnc::codegen

#endif
