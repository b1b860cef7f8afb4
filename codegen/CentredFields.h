// The runtime centres a field, and takes its logarithm, in 64 bits before
// `standardize` reads it.

#ifndef GNNC_CODEGEN_CENTREDFIELDS_H
#define GNNC_CODEGEN_CENTREDFIELDS_H

#include "dialect/GnnOps.h"
#include "runtime/abi/Model.h"

#include "mlir/IR/BuiltinOps.h"

namespace gnnc::codegen {

/// Has each standardization read a view of its own, unless it is all that reads
/// its field, and puts that view's name in `Declared`.
void readCentredFields(mlir::ModuleOp Module, plan::Model &Declared);

/// Makes a view of the field at `Path` empty, and hidden from training, where
/// the field is.
void declareLabelView(gnn::ModelOp Model, const std::string &Path,
                      const std::string &Suffix);

void eraseUnusedValues(gnn::ModelOp Model);

} // namespace gnnc::codegen

#endif
