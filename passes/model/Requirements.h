// Turns a model's `gnn.require` ops into results that the runtime checks.

#ifndef GNNC_PASSES_MODEL_REQUIREMENTS_H
#define GNNC_PASSES_MODEL_REQUIREMENTS_H

#include "passes/model/EmptyLabels.h"

namespace gnnc::gnn {

/// Makes each condition hold where it depends on an empty label. A program that
/// reads no labels loses those conditions.
void excuseEmptyLabels(ProgramOp Program, const EmptyLabels &Labels,
                       bool ReadsLabels);

/// Adds a `failures` and then a `witness` result for each distinct requirement,
/// after all other results, unless there are none. Equal ops must have been
/// merged.
void lowerRequirements(ProgramOp Program);

} // namespace gnnc::gnn

#endif
