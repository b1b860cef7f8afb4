// Removes what no result needs, and warns about parameters that cannot learn.

#include "frontend/check/Evaluate.h"

#include "llvm/ADT/DenseSet.h"
#include "llvm/ADT/StringExtras.h"

namespace gnnc::frontend {
namespace {

using mlir::Operation;

/// The values with respect to which the loss has a gradient.
llvm::DenseSet<mlir::Value> findDifferentiated(mlir::Block &Body) {
  llvm::DenseSet<mlir::Value> Reached;
  for (Operation &Op : llvm::reverse(Body)) {
    if (llvm::isa<gnn::LossOp>(Op))
      Reached.insert_range(Op.getOperands());
    else if (Op.getNumResults() == 1 && Reached.contains(Op.getResult(0)))
      for (mlir::OpOperand &Operand : Op.getOpOperands())
        if (gnn::isDifferentiable(Operand))
          Reached.insert(Operand.get());
  }
  return Reached;
}

/// One warning serves all the parameters of a call.
void warnUnreached(Context &Ctx, mlir::Block &Body) {
  constexpr size_t MostNamed = 4;
  const llvm::DenseSet<mlir::Value> Reached = findDifferentiated(Body);
  std::map<Span, std::vector<std::string>> ByPlace;
  for (const plan::Parameter &P : Ctx.Declared.Parameters) {
    const DeclaredParameter &Known = Ctx.Parameters.at(P.Name);
    if (P.Learned && !Reached.contains(Known.Rows))
      ByPlace[Known.Call.isValid() ? Known.Call : Known.Where].push_back(
          quote(P.Name));
  }
  for (auto &[Where, Names] : ByPlace) {
    if (const size_t Count = Names.size(); Count > MostNamed) {
      Names.resize(MostNamed - 1);
      Names.push_back("and " + std::to_string(Count - Names.size()) + " more");
    }
    Ctx.warning(Where,
                "no gradient of the loss reaches " + llvm::join(Names, ", "))
        .help("a parameter that the loss does not depend on learns nothing");
  }
}

} // namespace

void analyzeUsage(Context &Ctx, gnn::ModelOp Model) {
  mlir::Block &Body = *Model.getBody();
  settleLabels(Ctx, Model);
  if (!Model.getOps<gnn::LossOp>().empty())
    warnUnreached(Ctx, Body);
  for (Operation &Op : llvm::make_early_inc_range(llvm::reverse(Body)))
    if (Op.getNumResults() == 1 && Op.use_empty())
      Op.erase();
  markCountedRows(Ctx, Model);
}

} // namespace gnnc::frontend
