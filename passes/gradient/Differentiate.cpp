// Appends the backward pass. Training takes the gradient of its loss in the
// parameters. A joint program starts from a seed for each output, and takes the
// gradients of float fields too.

#include "passes/Passes.h"
#include "passes/gradient/Vjp.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

void gnn::differentiate(ProgramOp Program) {
  if (!takesGradients(Program.getRole()))
    return;
  // All uses of a parameter or field must meet in one op.
  cleanUp(Program);
  Builder B(Program);
  B.setInsertionPointToEnd(Program.getBody());
  llvm::SmallVector<Value> Outputs, Seeds, Inputs;
  for (ResultOp Result : llvm::to_vector(Program.getOps<ResultOp>())) {
    bool IsLoss = Result.getKind() == ResultKind::Loss;
    if (!IsLoss && Result.getKind() != ResultKind::Output)
      continue;
    RowsType Type = typeOf(Outputs.emplace_back(Result.getValue()));
    B.setLoc(Result.getLoc());
    Seeds.push_back(IsLoss
                        ? B.input(ArgumentKind::LossScale, Type)
                        : B.input(ArgumentKind::Seed, Type, Result.getName()));
  }
  for (Operation &Op : llvm::reverse(*Program.getBody()))
    if (getsGradient(&Op))
      Inputs.push_back(Op.getResult(0));

  for (auto [Input, Gradient] :
       llvm::zip(Inputs, vjp(B, Outputs, Inputs, Seeds))) {
    if (!Gradient)
      continue;
    auto Argument = Input.getDefiningOp<ArgumentOpInterface>();
    B.setLoc(gradientLocation(Input, Argument));
    ResultOp::create(B,
                     llvm::isa<ParamOp>(*Argument) ? ResultKind::Gradient
                                                   : ResultKind::FieldGradient,
                     Argument.getArgument().getName(), Gradient);
  }
}
