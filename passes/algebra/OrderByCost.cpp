// An aggregation A that weighs whole rows commutes with a product: A(XW) is
// (AX)W. The edges should carry the narrower side, counting the backward walk,
// and counting nothing for an aggregation that only the data decides.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

/// The operand in which `Op` is linear and treats all columns alike, or null.
static mlir::OpOperand *columnOperand(Operation *Op) {
  if (auto Reduce = llvm::dyn_cast<ReduceOp>(Op))
    return Reduce.getKind() == Reducer::Sum ? &Op->getOpOperand(0) : nullptr;
  if (auto Gather = llvm::dyn_cast<GatherOp>(Op))
    return isOnEdges(Gather) && !isRange(Gather.getMap().getTo())
               ? &Op->getOpOperand(0)
               : nullptr;
  auto Apply = llvm::dyn_cast<ApplyOp>(Op);
  if (!Apply || (Apply.getFn() != Fn::Mul && Apply.getFn() != Fn::Div))
    return nullptr;
  for (unsigned Side : {0, 1})
    if (shapeOf(Op->getOperand(1 - Side)).equals(1) &&
        setOf(Op->getOperand(Side)) && (Side == 0 || Apply.getFn() == Fn::Mul))
      return &Op->getOpOperand(Side);
  return nullptr;
}

namespace {

/// The steps of an aggregation, last first.
struct Aggregation {
  llvm::SmallVector<mlir::OpOperand *> Steps;

  /// Traces back from `End` through values that nothing else reads.
  explicit Aggregation(Value End) {
    for (Value V = End; Steps.empty() || V.hasOneUse();
         V = Steps.back()->get()) {
      mlir::OpOperand *Step = columnOperand(V.getDefiningOp());
      if (!Step)
        break;
      Steps.push_back(Step);
    }
    while (!Steps.empty() && isOnEdges(start()))
      Steps.pop_back();
  }

  Value start() const { return Steps.back()->get(); }

  bool walks() const {
    return llvm::any_of(Steps, [](mlir::OpOperand *Step) {
      return llvm::isa<ReduceOp>(Step->getOwner());
    });
  }

  /// Whether one of the numbers that weigh the rows is in `Values`.
  bool isWeighedBy(const ValueSet &Values) const {
    return llvm::any_of(Steps, [&](mlir::OpOperand *Step) {
      Operation *Op = Step->getOwner();
      return Op->getNumOperands() == 2 &&
             Values.contains(Op->getOperand(1 - Step->getOperandNumber()));
    });
  }

  Value operator()(Builder &B, Value V) const {
    for (mlir::OpOperand *Step : llvm::reverse(Steps)) {
      Operation *Copy = B.clone(*Step->getOwner());
      Copy->setOperand(Step->getOperandNumber(), V);
      Copy->getResult(0).setType(B.rows(setOf(Copy->getResult(0)), shapeOf(V)));
      V = Copy->getResult(0);
    }
    return V;
  }
};

class Orderer {
public:
  explicit Orderer(ProgramOp Program)
      : Varying(dependentsOf(Program, isVaryingSource)),
        Learned(dependentsOf(Program, getsGradient)),
        Trains(takesGradients(Program.getRole())) {}

  Value rewrite(Builder &B, Operation *Op) {
    if (Op->getNumResults() != 1 || isOnEdges(Op->getResult(0)))
      return {};
    Value Result = Op->getResult(0);
    Value Better = multiplyFirst(B, Result);
    if (!Better)
      Better = multiplyLast(B, Result);
    if (Better) {
      Varying.insert(Better);
      Learned.insert(Better);
    }
    return Better;
  }

private:
  /// How much dearer it is to multiply last than first.
  double lastOverFirst(const Aggregation &A, Value Input, Value End,
                       double ProductWidth) const {
    // There are many fewer graphs than nodes, and the product is the larger
    // cost.
    auto IsGraphs = [](Value V) {
      return setOf(V).getKind() == SetKind::Graphs;
    };
    if (IsGraphs(End) != IsGraphs(Input))
      return IsGraphs(End) ? 0 : 2;
    // A sample has several times more sources than destinations.
    constexpr double NarrowProduct = 16;
    bool Sampled = static_cast<bool>(setOf(End).getWhole());
    if (Sampled && ProductWidth >= NarrowProduct)
      return 0;
    // Keeping a much wider aggregate costs more memory than it saves time.
    constexpr double WidestKept = 4;
    double Ratio = widthOf(Input) / ProductWidth;
    bool Forward = Sampled || Varying.contains(Input) ||
                   A.isWeighedBy(Varying) || Ratio > WidestKept;
    bool Backward =
        Trains && (Learned.contains(Input) || A.isWeighedBy(Learned));
    return Ratio * (Forward + Backward) / (1 + Trains);
  }

  Value multiplyFirst(Builder &B, Value Result) const {
    auto Product = LinearMap::withSharedWeight(Result);
    if (!Product || !Product->Input.hasOneUse())
      return {};
    Aggregation A(Product->Input);
    if (!A.walks() || lastOverFirst(A, A.start(), Result, widthOf(Result)) <= 1)
      return {};
    return A(B, (*Product)(B, A.start()));
  }

  Value multiplyLast(Builder &B, Value Result) const {
    // Wait for the aggregation's last step.
    if (Result.hasOneUse() &&
        columnOperand(*Result.user_begin()) == &*Result.use_begin() &&
        llvm::isa<ApplyOp>(*Result.user_begin()))
      return {};
    Aggregation A(Result);
    if (!A.walks() || !A.start().hasOneUse())
      return {};
    auto Product = LinearMap::withSharedWeight(A.start());
    if (!Product ||
        lastOverFirst(A, Product->Input, Result, widthOf(Result)) >= 1)
      return {};
    return (*Product)(B, A(B, Product->Input));
  }

  ValueSet Varying, Learned;
  bool Trains;
};

} // namespace

void gnn::orderByCost(ProgramOp Program) {
  Orderer Order(Program);
  rewriteEach(Program,
              [&](Builder &B, Operation *Op) { return Order.rewrite(B, Op); });
}
