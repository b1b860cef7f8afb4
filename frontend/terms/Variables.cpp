#include "frontend/terms/Variables.h"

#include "frontend/terms/Operands.h"

namespace gnnc::frontend {
namespace {

bool mentionsGradient(const ast::Expr &E) {
  return (E.Kind == ast::Expr::Form::Call && E.Name.Text == "gradient") ||
         llvm::any_of(E.Operands, mentionsGradient);
}

bool blockCallsGradient(const ast::Block &Body) {
  return llvm::any_of(Body, [](const ast::Stmt &S) {
    return llvm::any_of(S.Values, mentionsGradient) ||
           llvm::any_of(S.Blocks, blockCallsGradient);
  });
}

mlir::Value newVariable(Context &Ctx, gnn::Builder &B, mlir::Value Of) {
  return gnn::VariableOp::create(B, Of.getLoc(), Of.getType(), Of,
                                 Ctx.Variables++);
}

/// Makes all readings of a field, or a parameter, one variable.
void unite(Context &Ctx, gnn::ModelOp Model, gnn::ArgumentOpInterface Wanted) {
  mlir::Value Variable;
  for (auto Each : llvm::to_vector(Model.getOps<gnn::ArgumentOpInterface>())) {
    const mlir::Value Rows = Each->getResult(0);
    if (Each.getArgument() != Wanted.getArgument() ||
        Rows.getType() != Wanted->getResult(0).getType())
      continue;
    if (!Variable) {
      gnn::Builder B(Each);
      B.setInsertionPointAfter(Each);
      Variable = newVariable(Ctx, B, Rows);
    }
    mlir::Value(Rows).replaceAllUsesExcept(Variable, Variable.getDefiningOp());
  }
}

} // namespace

bool callsGradient(const Program &Code) {
  return llvm::any_of(Code.userUnits(), [](const Unit *U) {
    return (U->Tree.Model && blockCallsGradient(U->Tree.Model->Body)) ||
           llvm::any_of(U->Tree.Layers, [](const ast::Layer &L) {
             return blockCallsGradient(L.Body);
           });
  });
}

bool hasIdentity(mlir::Value Rows) {
  return llvm::isa<gnn::VariableOp, gnn::FieldOp, gnn::ParamOp>(
      Rows.getDefiningOp());
}

Term named(Context &Ctx, const Term &Value, bool IsComputed) {
  if (!Ctx.TakesGradients || !Value.is<Tensor>() ||
      (hasIdentity(Value.rows()) && !IsComputed))
    return Value;
  return withRows(Value, newVariable(Ctx, Ctx.builder(), Value.rows()));
}

void settleVariables(Context &Ctx, gnn::ModelOp Model) {
  llvm::DenseSet<mlir::Value> Wanted;
  for (gnn::GradientOp Op : llvm::to_vector(Model.getOps<gnn::GradientOp>())) {
    if (auto Argument =
            Op.getVariable().getDefiningOp<gnn::ArgumentOpInterface>())
      unite(Ctx, Model, Argument);
    Wanted.insert(Op.getVariable());
  }
  const auto Settled = [&](mlir::Value V) {
    while (V && V.getDefiningOp<gnn::VariableOp>() && !Wanted.contains(V))
      V = V.getDefiningOp()->getOperand(0);
    return V;
  };
  for (Comparison &Each : Ctx.Comparisons)
    Each = {Settled(Each.Prediction), Settled(Each.Target), Each.Result};
  Ctx.Ranked = Settled(Ctx.Ranked);
  for (gnn::VariableOp Op : llvm::to_vector(Model.getOps<gnn::VariableOp>()))
    if (!Wanted.contains(Op)) {
      Op.replaceAllUsesWith(Op.getInput());
      Op.erase();
    }
}

} // namespace gnnc::frontend
