// The gnn dialect, and questions about its values.

#ifndef GNNC_DIALECT_GNNOPS_H
#define GNNC_DIALECT_GNNOPS_H

#include "dialect/Traits.h"
#include "runtime/abi/Functions.h"

#include "mlir/Bytecode/BytecodeOpInterface.h"
#include "mlir/IR/Builders.h"
#include "mlir/IR/BuiltinOps.h"
#include "mlir/IR/Dialect.h"
#include "mlir/IR/OpImplementation.h"
#include "mlir/Interfaces/SideEffectInterfaces.h"

#include <optional>

namespace gnnc::gnn {
class MapAttr;
using plan::Fn;
using plan::FunctionRecord;
using plan::Reducer;
} // namespace gnnc::gnn

#include "dialect/GnnDialect.h.inc"
#include "dialect/GnnEnums.h.inc"
#define GET_ATTRDEF_CLASSES
#include "dialect/GnnAttrs.h.inc"
#define GET_TYPEDEF_CLASSES
#include "dialect/GnnTypes.h.inc"
// The ops need their interfaces.
#include "dialect/GnnInterfaces.h.inc"
#define GET_OP_CLASSES
#include "dialect/GnnOps.h.inc"

namespace gnnc::gnn {

using mlir::Operation;
using mlir::Value;
using Shape = llvm::SmallVector<int64_t, 4>;
using ShapeRef = llvm::ArrayRef<int64_t>;

// The attributes that no one op declares. Any other is an error.

/// On the module, if a model has no copy for samples: why not.
inline constexpr llvm::StringLiteral NotSampledAttr = "gnn.not_sampled_because";
/// On the module: the data has a time field, so links may be ranked under a
/// time bound.
inline constexpr llvm::StringLiteral TimedAttr = "gnn.timed";
/// On the module: the model's own settings ask for batches.
inline constexpr llvm::StringLiteral WantsSamplesAttr = "gnn.wants_samples";
/// On the module: it is a layer, with only the roles `forward` and `backward`.
inline constexpr llvm::StringLiteral ForwardBackwardAttr =
    "gnn.forward_backward";
/// On the module: that layer computes what evaluation does.
inline constexpr llvm::StringLiteral EvaluatingAttr = "gnn.evaluating";
/// On the module: for each order of that layer's derivatives, the outputs that
/// have seeds and the keys of the arguments that get gradients.
inline constexpr llvm::StringLiteral OrdersAttr = "gnn.orders";
/// On the module: its kernels are for CUDA, not for the CPU.
inline constexpr llvm::StringLiteral ForCudaAttr = "gnn.for_cuda";
/// On an op on edges: a kernel whose rows are those edges does it, not a walk.
inline constexpr llvm::StringLiteral FlatAttr = "gnn.flat";
/// On an op whose value changes only with the data.
inline constexpr llvm::StringLiteral OnceAttr = "gnn.invariant";
/// On an edge value that a kernel stores: why it must.
inline constexpr llvm::StringLiteral StoredBecauseAttr = "gnn.stored_because";

/// Stops the compiler, in every build, because of a fault of its own.
[[noreturn]] void fail(const llvm::Twine &Why);

/// An assertion that every build checks.
inline void ensure(bool Holds, const char *Invariant) {
  if (!Holds)
    fail(llvm::Twine("expected that ") + Invariant);
}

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

inline bool isComparison(Fn Function) {
  return recordOf(Function).is(FunctionRecord::Comparison);
}

/// Whether the reducer's result is one of its terms.
inline bool picksATerm(Reducer Kind) {
  return recordOf(Kind).Beats.has_value();
}

/// Whether a program of this role has a backward pass, or will get one.
inline bool takesGradients(Role Of) {
  return Of == Role::Train || Of == Role::Joint;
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
