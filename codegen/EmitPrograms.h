// Turns fused programs into functions and the plan that launches them.

#ifndef GNNC_CODEGEN_EMITPROGRAMS_H
#define GNNC_CODEGEN_EMITPROGRAMS_H

#include "codegen/backend/PtxVariants.h"
#include "codegen/plan/PlanTables.h"
#include "codegen/target/Target.h"

namespace gnnc::codegen {

struct EmittedKernels {
  /// Has a function for each distinct kernel.
  mlir::OwningOpRef<mlir::ModuleOp> Module;
  KernelVariants Variants;
};

/// The kernels of `Fused` have been configured for the target. Fills
/// `Programs`.
EmittedKernels emitPrograms(mlir::ModuleOp Fused, const Machine &On,
                            PlanTables &Tables, plan::Programs &Programs);

} // namespace gnnc::codegen

#endif
