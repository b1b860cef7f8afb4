// Builds gnn ops, working out their types and folding what is trivial.

#ifndef GNNC_DIALECT_BUILDER_H
#define GNNC_DIALECT_BUILDER_H

#include "dialect/OpKinds.h"

namespace gnnc::gnn {

/// Operands must obey the rules of the op that is built: the caller checks.
class Builder : public mlir::ImplicitLocOpBuilder {
public:
  using ImplicitLocOpBuilder::ImplicitLocOpBuilder;
  /// Inserts before `Op`, at its location.
  explicit Builder(mlir::Operation *Op)
      : ImplicitLocOpBuilder(Op->getLoc(), Op) {}

  /// An f32 type. A null set means shared.
  RowsType rows(SetAttr Set, ShapeRef Dims);

  Value constant(double Number, ShapeRef Dims = {1});
  Value constant(llvm::ArrayRef<double> Numbers, ShapeRef Dims);
  /// 0, 1, ... Size - 1.
  Value iota(int64_t Size);
  Value field(llvm::StringRef Name, SetAttr Set, ShapeRef Dims);
  Value param(llvm::StringRef Name, SetAttr Set, ShapeRef Dims);
  Value statistic(llvm::StringRef Name, ShapeRef Dims);
  Value input(ArgumentKind Kind, RowsType Type, llvm::StringRef Name = "");
  Value count(MapAttr Map, bool Unsampled = false);
  Value index(MapAttr Map);

  /// A shared input is returned as it is.
  Value gather(Value Input, MapAttr Map);
  /// `Table[c]`, where `Map` leads to the range of the shared table's first
  /// axis.
  Value lookup(Value Table, MapAttr Map);
  /// A shared input stands for each row of the map's domain.
  Value reduce(Reducer Kind, Value Input, MapAttr Map);
  Value mean(Value Input, MapAttr Map);
  Value softmax(Value Input, MapAttr Map);
  Value total(Value Input);
  /// Combines the ranks' own values of a shared one, if they hold different
  /// rows of `Divided`. `Kind` is Shares or Largest.
  Value acrossRanks(RankSum Kind, Value Own, SetAttr Divided);
  Value regroup(Value Input, SetAttr Set, ShapeRef Dims);
  /// The same rows on `Set`: edges as nodes, or the reverse, or no change.
  Value view(Value Input, SetAttr Set);
  /// Combines a built set's rows into the rows that own them, until those are
  /// the data's. Any other value stays as it is.
  Value toOwners(Reducer Kind, Value Input);

  Value apply(Fn Function, mlir::ValueRange Inputs);
  Value add(Value A, Value B) { return apply(Fn::Add, {A, B}); }
  Value sub(Value A, Value B) { return apply(Fn::Sub, {A, B}); }
  Value mul(Value A, Value B) { return apply(Fn::Mul, {A, B}); }
  Value div(Value A, Value B) { return apply(Fn::Div, {A, B}); }
  Value where(Value C, Value A, Value B) { return apply(Fn::Where, {C, A, B}); }

  /// A label that only one operand has, and the result lacks, is summed first.
  Value contract(Value Lhs, ShapeRef LhsAxes, Value Rhs, ShapeRef RhsAxes,
                 ShapeRef Axes);
  /// The language's `@`.
  Value matmul(Value Lhs, Value Rhs);
  Value fold(Reducer Kind, Value Input, int64_t Axis);
  Value reshape(Value Input, ShapeRef Dims);
  Value transpose(Value Input, ShapeRef Order);
  Value broadcast(Value Input, SetAttr Set, ShapeRef Dims);
  Value concat(mlir::ValueRange Inputs, int64_t Axis);
  Value slice(Value Input, int64_t Axis, int64_t From, int64_t To);
  /// The adjoint of broadcasting from `Type`: sums over what was repeated.
  Value sumTo(Value Input, RowsType Type);

  /// One with no arguments or results yet. Building goes on in its body.
  FunctionOp function(Role Of, Mode Rows, SetAttr Seeds,
                      mlir::StringAttr Title);
  /// It has no body yet.
  KernelOp kernel(Schedule Kind, mlir::TypeRange Results,
                  mlir::ValueRange Inputs, SetAttr Domain, MapAttr Walk,
                  bool Once, llvm::StringRef ApartBecause);

  Value softmaxAlong(Value Input, int64_t Axis);
  /// The first position of the last axis's largest element; that axis keeps
  /// size 1.
  Value argmax(Value Input);
  /// `Class` holds a category's number, with a last axis of size 1.
  Value oneHot(Value Class, int64_t Categories);
  /// Over the last axis, which keeps size 1.
  Value crossEntropy(Value Logits, Value Class);
  Value binaryCrossEntropy(Value Logits, Value Target);
};

} // namespace gnnc::gnn

#endif
