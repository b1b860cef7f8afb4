// Appends the backward pass to a program that has a loss. It refers to forward
// values as they are: whether one is saved or computed again is decided when
// both passes are fused together.

#include "passes/Passes.h"
#include "passes/gradient/Derivatives.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;

/// The values that lie on a differentiable path from a parameter to the loss.
static ValueSet findActive(ProgramOp Program, Value Loss) {
  ValueSet Learned, Active;
  for (Operation &Op : *Program.getBody())
    if (llvm::isa<ParamOp>(Op) ||
        llvm::any_of(Op.getOpOperands(), [&](mlir::OpOperand &Operand) {
          return Learned.contains(Operand.get()) && isDifferentiable(Operand);
        }))
      Learned.insert_range(Op.getResults());
  if (Learned.contains(Loss))
    Active.insert(Loss);
  for (Operation &Op : llvm::reverse(*Program.getBody()))
    if (Op.getNumResults() && Active.contains(Op.getResult(0)))
      for (mlir::OpOperand &Operand : Op.getOpOperands())
        if (Learned.contains(Operand.get()) && isDifferentiable(Operand))
          Active.insert(Operand.get());
  return Active;
}

/// Makes each `max` and `min` that takes a gradient remember its winner.
static void keepWinners(ProgramOp Program, ValueSet &Active) {
  for (ReduceOp Reduce : Program.getOps<ReduceOp>()) {
    if (Reduce.getKind() == Reducer::Sum || !Active.contains(Reduce))
      continue;
    Builder B(Reduce);
    auto Winners = RowsType::get(B.getContext(), setOf(Reduce), shapeOf(Reduce),
                                 B.getI32Type());
    Value Best =
        ExtremumOp::create(B, Reduce.getType(), Winners, Reduce.getKind(),
                           Reduce.getInput(), Reduce.getMap())
            .getValue();
    Reduce.replaceAllUsesWith(Best);
    Active.insert(Best);
  }
}

/// The place of `Op`, under a name that reports can show.
static mlir::Location gradientLocation(Value Of, Operation *Op) {
  auto Name = llvm::dyn_cast<mlir::NameLoc>(Of.getLoc());
  std::string Text = Name ? "gradient of " + Name.getName().str() : "gradient";
  return mlir::NameLoc::get(mlir::StringAttr::get(Op->getContext(), Text),
                            Op->getLoc());
}

/// Marks the total in `Share`, the gradient that rows send to `Operand`, if
/// that is made from totals of all ranks: each of their rows needs all of it.
static void sumAcrossRanks(Value Operand, Value Share) {
  llvm::SmallVector<Value> Pending{Operand};
  ValueSet Seen;
  RankSumAttr Kind;
  while (!Pending.empty() && !Kind) {
    Value V = Pending.pop_back_val();
    if (setOf(V) || !Seen.insert(V).second)
      continue;
    if (auto Total = V.getDefiningOp<TotalOp>())
      Kind = Total.getAcrossRanksAttr();
    llvm::append_range(Pending, V.getDefiningOp()->getOperands());
  }
  while (llvm::isa<ReshapeOp, FoldOp>(Share.getDefiningOp()))
    Share = Share.getDefiningOp()->getOperand(0);
  if (auto Total = Share.getDefiningOp<TotalOp>(); Total && Kind)
    Total.setAcrossRanksAttr(Kind);
}

static void appendBackward(ProgramOp Program, ResultOp Loss) {
  ValueSet Active = findActive(Program, Loss.getValue());
  keepWinners(Program, Active);
  auto Forward = llvm::to_vector(llvm::make_pointer_range(*Program.getBody()));
  Builder B(Loss);
  B.setInsertionPointToEnd(Program.getBody());

  llvm::DenseMap<Value, llvm::SmallVector<Value>> Shares;
  Shares[Loss.getValue()] = {B.input(ArgumentKind::LossScale, B.rows({}, {1}))};
  for (Operation *Op : llvm::reverse(Forward)) {
    if (!Op->getNumResults() || !Active.contains(Op->getResult(0)))
      continue;
    auto Gradients = Shares.lookup(Op->getResult(0));
    B.setLoc(gradientLocation(Op->getResult(0), Op));
    // The shares of a picked weight go back one by one, so that each stays a
    // sum of outer products and no row ever holds a matrix.
    auto Gather = dyn_cast<GatherOp>(Op);
    if (!Gather || !isRange(Gather.getMap().getTo()))
      while (Gradients.size() > 1) {
        Value Last = Gradients.pop_back_val();
        Gradients.back() = B.add(Gradients.back(), Last);
      }
    for (Value Gradient : Gradients) {
      if (auto Param = dyn_cast<ParamOp>(Op))
        ResultOp::create(B, ResultKind::Gradient, Param.getName(), Gradient);
      // A weight's gradient first, which frees the op's input early.
      for (mlir::OpOperand &Operand : llvm::reverse(Op->getOpOperands())) {
        if (!Active.contains(Operand.get()) || !isDifferentiable(Operand))
          continue;
        B.setLoc(gradientLocation(Operand.get(), Op));
        Value Share = pullBack(B, Operand, Gradient);
        if (setOf(Op->getResult(0)))
          sumAcrossRanks(Operand.get(), Share);
        Shares[Operand.get()].push_back(Share);
      }
    }
  }
}

void gnn::differentiate(ProgramOp Program) {
  // All uses of a parameter must meet in one op.
  cleanUp(Program);
  auto Results = Program.getOps<ResultOp>();
  auto Loss = llvm::find_if(Results, [](ResultOp Result) {
    return Result.getKind() == ResultKind::Loss;
  });
  if (Loss != Results.end())
    appendBackward(Program, *Loss);
  rewriteEach(Program, [](Builder &, Operation *Op) {
    auto Apply = dyn_cast<ApplyOp>(Op);
    bool OnlySteers = Apply && (Apply.getFn() == Fn::StopGradient ||
                                Apply.getFn() == Fn::Surrogate);
    return OnlySteers ? Op->getOperand(0) : Value();
  });
}
