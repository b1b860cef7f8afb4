// Turns fused programs into functions and the plan that launches them.

#ifndef GNNC_CODEGEN_EMITPROGRAMS_H
#define GNNC_CODEGEN_EMITPROGRAMS_H

#include "codegen/PlanTables.h"
#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// `Fused` has been prepared for the target. Returns a module with a function
/// for each distinct kernel, and fills `Programs`.
mlir::OwningOpRef<mlir::ModuleOp> emitPrograms(mlir::ModuleOp Fused,
                                               const Machine &On,
                                               PlanTables &Tables,
                                               plan::Programs &Programs);

} // namespace gnnc::codegen

#endif
