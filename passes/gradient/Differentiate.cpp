// Appends the backward pass. Training takes the gradient of its loss in the
// parameters. A joint program starts from seeds for its outputs, and takes the
// gradients that its caller wants. Those of every order but the last become the
// outputs of the next.

#include "dialect/Orders.h"
#include "passes/Passes.h"
#include "passes/gradient/Vjp.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// `SeedKind` is that of the seeds of outputs. `Write` gets each gradient that
/// is not 0, and the argument that it belongs to.
static void
addGradients(ProgramOp Program, const Order &Wanted, ArgumentKind SeedKind,
             llvm::function_ref<void(Builder &, Value, Value)> Write) {
  // All uses of an argument must meet in one op.
  cleanUp(Program);
  Builder B(Program);
  B.setInsertionPointToEnd(Program.getBody());
  llvm::SmallVector<Value> Outputs, Seeds, Inputs;
  for (Operation &Op : llvm::reverse(*Program.getBody()))
    if (getsGradient(&Op) && Wanted.reaches(&Op))
      Inputs.push_back(Op.getResult(0));
  for (ResultOp Result : llvm::to_vector(Program.getOps<ResultOp>())) {
    bool IsLoss = Result.getKind() == ResultKind::Loss;
    if (!IsLoss && (Result.getKind() != ResultKind::Output ||
                    !Wanted.seeds(Result.getName())))
      continue;
    RowsType Type = typeOf(Outputs.emplace_back(Result.getValue()));
    B.setLoc(Result.getLoc());
    Seeds.push_back(IsLoss ? B.input(ArgumentKind::LossScale, Type)
                           : B.input(SeedKind, Type, Result.getName()));
  }
  for (auto [Input, Gradient] :
       llvm::zip(Inputs, vjp(B, Outputs, Inputs, Seeds))) {
    if (!Gradient)
      continue;
    B.setLoc(gradientLocation(Input, Input.getDefiningOp()));
    Write(B, Gradient, Input);
  }
}

static void differentiateJoint(ProgramOp Program) {
  llvm::SmallVector<Order> Orders = ordersOf(Program);
  for (size_t Number = 1; Number < Orders.size(); ++Number) {
    auto Earlier = llvm::to_vector(Program.getOps<ResultOp>());
    addGradients(Program, Orders[Number - 1], ArgumentKind::EarlierSeed,
                 [&](Builder &B, Value Gradient, Value Input) {
                   ResultOp::create(B, ResultKind::Output,
                                    std::to_string(Number) + " " +
                                        keyOf(Input.getDefiningOp()),
                                    Gradient);
                 });
    for (ResultOp Result : Earlier)
      Result.erase();
  }
  addGradients(Program, Orders.back(), ArgumentKind::Seed,
               [](Builder &B, Value Gradient, Value Input) {
                 ResultOp::create(B, ResultKind::InputGradient,
                                  keyOf(Input.getDefiningOp()), Gradient);
               });
}

void gnn::differentiate(ProgramOp Program) {
  if (Program.getRole() == Role::Joint)
    differentiateJoint(Program);
  else if (takesGradients(Program.getRole()))
    addGradients(Program, {}, ArgumentKind::Seed,
                 [](Builder &B, Value Gradient, Value Input) {
                   ResultOp::create(B, ResultKind::Gradient,
                                    Input.getDefiningOp<ParamOp>().getName(),
                                    Gradient);
                 });
}
