#include "passes/model/Requirements.h"

#include "passes/support/Rewriting.h"

#include <cmath>

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::excuseEmptyLabels(ProgramOp Program, const EmptyLabels &Labels,
                            bool ReadsLabels) {
  for (RequireOp Op : llvm::make_early_inc_range(Program.getOps<RequireOp>())) {
    bool UsesLabels = llvm::any_of(Op->getOperands(),
                                   [&](Value V) { return Labels.maskOf(V); });
    Builder B(Op);
    if (UsesLabels && !ReadsLabels)
      Op.erase();
    else if (Value Empty = Labels.maskOf(Op.getCondition()))
      Op.getConditionMutable().assign(
          B.where(Empty, B.constant(1), Op.getCondition()));
  }
}

static void lower(Builder &B, RequireOp Op) {
  auto Flat = [&](Value V) { return B.reshape(V, {widthOf(V)}); };
  Value Holds = Flat(Op.getCondition());
  Value Fails =
      B.fold(Reducer::Max, B.apply(Fn::Eq, {Holds, B.constant(0)}), 0);
  // The rows of a built set are not the user's.
  if (setOf(Fails) && setOf(Fails).isBuilt())
    Fails = B.apply(Fn::Relu, B.toOwners(Reducer::Max, Fails));
  Value Witness = Fails;
  if (Value Shown = Op.getShown()) {
    Value Least = B.fold(Reducer::Min,
                         B.where(Holds, B.constant(INFINITY), Flat(Shown)), 0);
    Witness = B.concat({Fails, B.toOwners(Reducer::Min, Least)}, 0);
  }
  ResultOp::create(B, ResultKind::Failures, Op.getMessage(),
                   setOf(Fails) ? B.total(Fails) : Fails);
  ResultOp::create(B, ResultKind::Witness, Op.getMessage(), Witness);
}

void gnn::lowerRequirements(ProgramOp Program) {
  bool IsUsed = !Program.getOps<ResultOp>().empty();
  llvm::DenseSet<std::pair<Value, mlir::StringAttr>> Seen;
  for (RequireOp Op : llvm::to_vector(Program.getOps<RequireOp>())) {
    Builder B(Op);
    B.setInsertionPointToEnd(Program.getBody());
    if (IsUsed && Seen.insert({Op.getCondition(), Op.getMessageAttr()}).second)
      lower(B, Op);
    Op.erase();
  }
  cleanUp(Program);
}
