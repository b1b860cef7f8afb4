// The gnn dialect, and questions about its values.

#ifndef GNNC_DIALECT_GNNOPS_H
#define GNNC_DIALECT_GNNOPS_H

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <optional>

namespace gnnc::gnn {
class MapAttr;
} // namespace gnnc::gnn

#include "dialect/GnnDialect.h.inc"
#include "dialect/GnnEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/GnnAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/GnnTypes.h.inc"
#define GET_OP_CLASSES
#include "dialect/GnnOps.h.inc"

namespace gnnc::gnn {

using mlir::Operation;
using mlir::Value;
using Shape = llvm::SmallVector<int64_t, 4>;
using ShapeRef = llvm::ArrayRef<int64_t>;

inline RowsType typeOf(Value V) { return llvm::cast<RowsType>(V.getType()); }
/// Null for a shared value.
inline SetAttr setOf(Value V) { return typeOf(V).getSet(); }
inline ShapeRef shapeOf(Value V) { return typeOf(V).getShape(); }
inline int64_t widthOf(Value V) { return typeOf(V).getWidth(); }

int64_t elementCount(ShapeRef Dims);

/// The shape that both broadcast to, if there is one.
std::optional<Shape> broadcastShapes(ShapeRef A, ShapeRef B);

/// The set of the first value that is not shared, or null.
SetAttr commonSet(mlir::ValueRange Values);

unsigned operandCount(Fn Function);

inline bool isComparison(Fn Function) {
  return Function >= Fn::Lt && Function <= Fn::Ne;
}

/// The number that every element of `V` is known to be.
std::optional<double> splatOf(Value V);

/// The op that defines `V`, if it applies `Function`.
ApplyOp definedBy(Value V, Fn Function);

/// Whether any gradient passes from the op's result to this operand.
bool isDifferentiable(mlir::OpOperand &Operand);

/// The value inside its kernel that a kernel's result holds.
Value yielded(mlir::OpResult Result);

/// The innermost `file:line`, or nothing.
std::string placeOf(mlir::Location Loc);

/// The location of an op that was written at `From` and now helps to compute
/// the value at `To`, whose name and line it takes.
mlir::Location movedTo(mlir::Location To, mlir::Location From);

/// Where the op was written, even if it has moved.
mlir::Location originOf(mlir::Location Loc);

} // namespace gnnc::gnn

#endif
