// What a program takes and gives as a layer of another program.

#ifndef GNNC_CODEGEN_INTERFACE_H
#define GNNC_CODEGEN_INTERFACE_H

#include "runtime/abi/Plan.h"

#include "mlir/IR/BuiltinOps.h"

#include <string>

namespace gnnc::codegen {

/// As JSON, which `python/gnnc/layer/interface.py` reads. `form-programs` has
/// left `Module` with at most a joint program, whose source is in `Files`.
/// `Known` has its declarations and its outputs.
std::string describeInterface(mlir::ModuleOp Module, const plan::Plan &Known,
                              llvm::ArrayRef<std::string> Files);

} // namespace gnnc::codegen

#endif
