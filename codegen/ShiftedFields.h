// The runtime adds constants to a field, and subtracts its references, in 64
// bits.

#ifndef GNNC_CODEGEN_SHIFTEDFIELDS_H
#define GNNC_CODEGEN_SHIFTEDFIELDS_H

#include "runtime/abi/Model.h"

#include "mlir/IR/BuiltinOps.h"

namespace gnnc::codegen {

/// Has each such sum read a view of the field, and lists the views in
/// `Declared`. It follows `readCentredFields`, which must see all that reads a
/// field.
void readShiftedFields(mlir::ModuleOp Module, plan::Model &Declared);

} // namespace gnnc::codegen

#endif
