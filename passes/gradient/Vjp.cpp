// A gradient refers to forward values as they are. Whether one is saved or
// computed again is decided later, when both directions are fused together.

#include "passes/gradient/Vjp.h"

#include "passes/gradient/Derivatives.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

mlir::Location gnn::gradientLocation(Value Of, Operation *Op) {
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
  TotalOp Summed;
  while (!Pending.empty() && !Summed) {
    Value V = Pending.pop_back_val();
    if (setOf(V) || !Seen.insert(V).second)
      continue;
    if (auto Total = V.getDefiningOp<TotalOp>();
        Total && (Total.getAcrossRanks() == RankSum::Loss ||
                  Total.getAcrossRanks() == RankSum::Statistic))
      Summed = Total;
    llvm::append_range(Pending, V.getDefiningOp()->getOperands());
  }
  while (llvm::isa<ReshapeOp, FoldOp>(Share.getDefiningOp()))
    Share = Share.getDefiningOp()->getOperand(0);
  auto Total = Share.getDefiningOp<TotalOp>();
  if (!Total || !Summed)
    return;
  Total.setAcrossRanksAttr(Summed.getAcrossRanksAttr());
  // Work that was hoisted takes the statistic to other rows than it measures.
  if (SetAttr Set = Summed.getDividedAs().value_or(setOf(Summed.getInput()));
      Set != setOf(Total.getInput()))
    Total.setDividedAsAttr(Set);
}

namespace {

class Sweep {
public:
  Sweep(Builder &B, mlir::ValueRange Inputs,
        llvm::function_ref<bool(mlir::OpOperand &)> Follows)
      : B(B), Follows(Follows), Wanted(Inputs.begin(), Inputs.end()),
        Active(Wanted) {}

  void run(mlir::ValueRange Outputs, mlir::ValueRange Seeds) {
    auto Forward = llvm::to_vector(llvm::make_pointer_range(llvm::make_range(
        B.getInsertionBlock()->begin(), B.getInsertionPoint())));
    for (Operation *Op : Forward)
      if (llvm::any_of(Op->getOpOperands(),
                       [&](mlir::OpOperand &Use) { return takesShare(Use); }))
        Active.insert_range(Op->getResults());
    for (auto [Output, Seed] : llvm::zip_equal(Outputs, Seeds)) {
      ensure(Output.getType() == Seed.getType(),
             "a seed has its output's type");
      if (Active.contains(Output))
        Shares[Output].push_back(Seed);
    }
    for (Operation *Op : llvm::reverse(Forward))
      for (mlir::OpResult Result : Op->getResults())
        if (Shares.contains(Result))
          passBack(Result);
  }

  Value gradientOf(Value Input) const { return Gradients.lookup(Input); }

private:
  bool takesShare(mlir::OpOperand &Use) const {
    return Active.contains(Use.get()) && isDifferentiable(Use) &&
           (!Follows || Follows(Use));
  }

  void passBack(mlir::OpResult Result) {
    Operation *Op = Result.getOwner();
    llvm::SmallVector<Value> Parts = Shares.lookup(Result);
    B.setLoc(gradientLocation(Result, Op));
    // The shares of a picked weight go back one by one, so that each stays a
    // sum of outer products and no row ever holds a matrix.
    auto Gather = llvm::dyn_cast<GatherOp>(Op);
    if (Wanted.contains(Result) || !Gather || !isRange(Gather.getMap().getTo()))
      while (Parts.size() > 1) {
        Value Last = Parts.pop_back_val();
        Parts.back() = B.add(Parts.back(), Last);
      }
    if (Wanted.contains(Result))
      Gradients[Result] = Parts.front();
    for (Value Part : Parts) {
      // A weight's gradient first, which frees the op's input early.
      for (mlir::OpOperand &Use : llvm::reverse(Op->getOpOperands())) {
        if (!takesShare(Use))
          continue;
        B.setLoc(gradientLocation(Use.get(), Op));
        Value Share = pullBack(B, Result, Use, Part);
        if (!Share)
          continue;
        if (setOf(Result))
          sumAcrossRanks(Use.get(), Share);
        Shares[Use.get()].push_back(Share);
      }
    }
  }

  Builder &B;
  llvm::function_ref<bool(mlir::OpOperand &)> Follows;
  /// The inputs, and all that a differentiable path leads to from them.
  ValueSet Wanted, Active;
  llvm::DenseMap<Value, llvm::SmallVector<Value>> Shares;
  llvm::DenseMap<Value, Value> Gradients;
};

} // namespace

llvm::SmallVector<Value>
gnn::vjp(Builder &B, mlir::ValueRange Outputs, mlir::ValueRange Inputs,
         mlir::ValueRange Seeds,
         llvm::function_ref<bool(mlir::OpOperand &)> Follows) {
  mlir::Location Before = B.getLoc();
  Sweep Back(B, Inputs, Follows);
  Back.run(Outputs, Seeds);
  B.setLoc(Before);
  return llvm::map_to_vector(Inputs,
                             [&](Value V) { return Back.gradientOf(V); });
}
