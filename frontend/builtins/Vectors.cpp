// Lengths, cross products and transposes.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

namespace gnnc::frontend {
namespace {

/// The root is never taken of 0, so every derivative there is 0.
Term norm(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  const auto Axis = Value ? toAxis(Ctx, Given[1], Value) : std::nullopt;
  if (!Axis)
    return {};
  gnn::Builder &B = Ctx.builder();
  const mlir::Value Squares =
      B.fold(gnn::Reducer::Sum, B.mul(Value.rows(), Value.rows()), *Axis);
  const mlir::Value Root =
      B.apply(gnn::Fn::Sqrt, B.where(Squares, Squares, B.constant(1)));
  return withRows(Value, B.where(Squares, Root, B.constant(0)));
}

Term cross(Context &Ctx, Arguments Given) {
  const auto Inputs = align(Ctx, Given.take_front(2));
  const auto Dims = Inputs ? broadcastAll(Ctx, Inputs->Terms) : std::nullopt;
  if (!Dims)
    return {};
  gnn::Builder &B = Ctx.builder();
  const auto Wide = llvm::map_to_vector(Inputs->Rows, [&](mlir::Value Rows) {
    return B.broadcast(Rows, gnn::setOf(Rows), *Dims);
  });
  const Term First = withRows(Inputs->Terms[0], Wide[0]);
  const auto Axis = toAxis(Ctx, Given[2], First);
  if (!Axis)
    return {};
  if ((*Dims)[*Axis] != 3) {
    Ctx.mismatch(First, "vectors of 3 numbers")
        .help("`axis = k` says which axis has them");
    return {};
  }
  const auto Rotated = [&](mlir::Value Rows, int64_t By) {
    const mlir::Value Later = B.slice(Rows, *Axis, By, 3);
    return B.concat({Later, B.slice(Rows, *Axis, 0, By)}, *Axis);
  };
  const auto Product = [&](int64_t By) {
    const mlir::Value Left = Rotated(Wide[0], By);
    return B.mul(Left, Rotated(Wide[1], 3 - By));
  };
  const mlir::Value Forwards = Product(1);
  return Inputs->result(B.sub(Forwards, Product(2)));
}

Term transpose(Context &Ctx, Arguments Given) {
  const Term Value = toTensor(Ctx, Given[0]);
  if (!Value)
    return {};
  if (shapeOf(Value).size() < 2) {
    Ctx.mismatch(Value, "a value with two axes or more")
        .help(
            "a set's rows are no axis: `over complete(nodes)` pairs them, and "
            "`sum(einsum(\"i,j->ij\", a, b), over = nodes)` is `a.T @ b`");
    return {};
  }
  const auto First = toAxis(
      Ctx, Given[1].is<Nothing>() ? Value.with(int64_t{-2}) : Given[1], Value);
  const auto Second = toAxis(Ctx, Given[2], Value);
  if (!First || !Second)
    return {};
  auto Order = llvm::to_vector(llvm::seq<int64_t>(std::ssize(shapeOf(Value))));
  std::swap(Order[*First], Order[*Second]);
  return withRows(Value, Ctx.builder().transpose(Value.rows(), Order));
}

} // namespace

void addVectorBuiltins(BuiltinTable &Table) {
  Table["norm"] = {"v axis=", norm};
  Table["cross"] = {"a b axis=", cross};
  Table["transpose"] = {"v first? second?", transpose};
}

} // namespace gnnc::frontend
