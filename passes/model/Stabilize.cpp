// Rewrites formulas whose steps overflow or cancel although their value does
// not. The logarithm of something made of exponentials is taken without ever
// making them, and the two cross-entropies keep the digits of a loss near 0.

#include "passes/Passes.h"
#include "passes/support/Peers.h"
#include "passes/support/Rewriting.h"

#include <cmath>

using namespace gnnc;
using namespace gnnc::gnn;
using llvm::dyn_cast;
using llvm::isa;

namespace {

struct Softmax {
  Value Scores;
  Peers Among;
};

/// log(sum(exp(x))) is `Shift + Rest`.
struct LogSum {
  LogSum(Builder &B, Value X, Peers Among) {
    Value Top = B.apply(Fn::StopGradient, Among.combine(B, Reducer::Max, X));
    Shift = B.apply(Fn::Finite, Top);
    IsTop = B.apply(Fn::Eq, {X, Among.spread(B, Top)});
    Ties = Among.combine(B, Reducer::Sum, IsTop);
    // The largest term is 1, and would swallow the digits of the others.
    Value Terms = B.apply(Fn::ExpSub, {X, Among.spread(B, Shift)});
    Value Others = Among.combine(
        B, Reducer::Sum, B.where(IsTop, B.sub(Terms, B.constant(1)), Terms));
    Rest = B.apply(Fn::Log1p, B.add(Others, B.sub(Ties, B.constant(1))));
  }

  Value Shift, Rest, IsTop, Ties;
};

} // namespace

static FoldOp foldedBy(Value V, Reducer Kind) {
  auto Fold = V.getDefiningOp<FoldOp>();
  return Fold && Fold.getKind() == Kind ? Fold : FoldOp();
}

/// Only a softmax along an axis and a cross-entropy have made an `exp_diff` so
/// far.
static std::optional<Softmax> asSoftmax(Value V) {
  if (auto Op = V.getDefiningOp<SoftmaxOp>())
    return Softmax{Op.getInput(), {Op.getMap()}};
  ApplyOp Quotient = definedBy(V, Fn::Div);
  if (!Quotient)
    return std::nullopt;
  ApplyOp Weights = definedBy(Quotient.getOperand(0), Fn::ExpDiff);
  ApplyOp Floor = definedBy(Quotient.getOperand(1), Fn::Maximum);
  FoldOp Sum = Floor ? foldedBy(Floor.getOperand(0), Reducer::Sum) : FoldOp();
  if (!Weights || !Sum)
    return std::nullopt;
  return Softmax{Weights.getOperand(0), Peers::of(Sum)};
}

/// Whether each element of the result is one of the operand's.
static bool handsOn(Operation *Op) {
  return onlyMoves(Op) || definedBy(Op->getResult(0), Fn::StopGradient);
}

static Value moveAs(Builder &B, Operation *Op, Value Operand) {
  Value Old = Op->getOperand(0);
  Operand = B.broadcast(Operand, setOf(Old), shapeOf(Old));
  Operation *Copy = B.clone(*Op);
  Copy->setOperand(0, Operand);
  Copy->setLoc(B.getLoc());
  return Copy->getResult(0);
}

static Value beforeMoves(Value V) {
  while (handsOn(V.getDefiningOp()))
    V = V.getDefiningOp()->getOperand(0);
  return V;
}

/// Whether it is a weight with no gradient that cannot be negative, such as a
/// one-hot row, or a count.
static bool isPlainWeight(Value V) {
  V = beforeMoves(V);
  if (auto Constant = V.getDefiningOp<ConstantOp>())
    return llvm::all_of(Constant.getValue(), [](double N) { return N >= 0; });
  if (ApplyOp Floor = definedBy(V, Fn::Maximum))
    V = Floor.getOperand(0);
  auto Apply = V.getDefiningOp<ApplyOp>();
  return Apply ? isComparison(Apply.getFn())
               : isa<CountOp, DrawnOpInterface>(V.getDefiningOp());
}

/// Whether it is `x - max(x)`, which needs no second shift.
static bool isShifted(Value V) {
  ApplyOp Difference = definedBy(V, Fn::Sub);
  Operation *Top = Difference
                       ? beforeMoves(Difference.getOperand(1)).getDefiningOp()
                       : nullptr;
  auto Reduce = llvm::dyn_cast_or_null<ReduceOp>(Top);
  return Top &&
         (Reduce
              ? Reduce.getKind() == Reducer::Max
              : static_cast<bool>(foldedBy(Top->getResult(0), Reducer::Max))) &&
         Top->getOperand(0) == Difference.getOperand(0);
}

namespace {

/// Builds the logarithms of values that are made of exponentials. Its answers
/// are null for any other value, and what it built for nothing is left unused.
class Logarithms {
public:
  explicit Logarithms(Builder &B) : B(B) {}

  Value of(Value V) {
    constexpr int Deepest = 64;
    if (auto Found = Known.find(V); Found != Known.end() || Depth == Deepest)
      return Known.lookup(V);
    ++Depth;
    Value Log = build(V);
    --Depth;
    return Known[V] = Log ? B.broadcast(Log, setOf(V), shapeOf(V)) : Log;
  }

private:
  Value negated(Value V) { return B.apply(Fn::Neg, V); }
  Value softplus(Value V) { return B.apply(Fn::Softplus, V); }
  Value equal(Value A, Value C) { return B.apply(Fn::Eq, {A, C}); }

  Value build(Value V) {
    Operation *Op = V.getDefiningOp();
    if (std::optional<Softmax> Found = asSoftmax(V))
      return less(Found->Scores, LogSum(B, Found->Scores, Found->Among),
                  Found->Among);
    if (handsOn(Op)) {
      Value Inner = of(Op->getOperand(0));
      return Inner ? moveAs(B, Op, Inner) : Inner;
    }
    if (auto Apply = dyn_cast<ApplyOp>(Op))
      return ofFunction(Apply);
    if (auto Concat = dyn_cast<ConcatOp>(Op)) {
      auto Parts = ofChoices(Concat.getInputs());
      return Parts.empty() ? Value() : B.concat(Parts, Concat.getAxis());
    }
    if (FoldOp Fold = foldedBy(V, Reducer::Sum))
      return ofSum(Fold.getInput(), Peers::of(Fold));
    auto Reduce = dyn_cast<ReduceOp>(Op);
    return Reduce && Reduce.getKind() == Reducer::Sum
               ? ofSum(Reduce.getInput(), {Reduce.getMap()})
               : Value();
  }

  Value ofFunction(ApplyOp Op) {
    Value X = Op.getOperand(0);
    switch (Op.getFn()) {
    case Fn::Exp:
      return X;
    case Fn::Sigmoid:
      return negated(softplus(negated(X)));
    case Fn::Softplus:
      // Down there, softplus(x) is exp(x) to the last digit.
      return B.where(B.apply(Fn::Lt, {X, B.constant(-20)}), X,
                     B.apply(Fn::Log, Op.getResult()));
    case Fn::Sub:
      return splatOf(X) == 1 ? ofComplement(Op.getOperand(1)) : Value();
    case Fn::Where: {
      auto Sides = ofChoices(Op.getInputs().drop_front());
      return Sides.empty() ? Value() : B.where(X, Sides[0], Sides[1]);
    }
    case Fn::Pow: {
      Value Exponent = Op.getOperand(1);
      return splatOf(Exponent).value_or(0) != 0 && of(X)
                 ? B.mul(of(X), Exponent)
                 : Value();
    }
    case Fn::Add:
      for (unsigned Side : {0, 1})
        if (ApplyOp Minus = definedBy(Op.getOperand(Side), Fn::Neg);
            Minus && splatOf(Op.getOperand(1 - Side)) == 1)
          return ofComplement(Minus.getOperand(0));
      return ofArithmetic(Op);
    case Fn::Mul:
    case Fn::Div:
      return ofArithmetic(Op);
    default:
      return {};
    }
  }

  /// Of all the values, if any of them gains.
  llvm::SmallVector<Value> ofChoices(mlir::ValueRange Values) {
    if (llvm::none_of(Values, [&](Value V) { return of(V); }))
      return {};
    return llvm::map_to_vector(
        Values, [&](Value V) { return of(V) ? of(V) : B.apply(Fn::Log, V); });
  }

  Value ofArithmetic(ApplyOp Op) {
    if (!llvm::all_of(Op.getInputs(),
                      [&](Value V) { return of(V) || isPlainWeight(V); }))
      return {};
    auto Logs = ofChoices(Op.getInputs());
    if (Logs.empty())
      return {};
    if (Op.getFn() != Fn::Add)
      return B.apply(Op.getFn() == Fn::Mul ? Fn::Add : Fn::Sub, Logs);
    for (unsigned Side : {0, 1})
      if (splatOf(Op.getOperand(Side)) == 1)
        return softplus(Logs[1 - Side]);
    // Equal infinities have no difference.
    Value Gap = B.where(equal(Logs[0], Logs[1]), B.constant(0),
                        B.sub(Logs[0], Logs[1]));
    return B.add(B.apply(Fn::Maximum, Logs),
                 softplus(negated(B.apply(Fn::Abs, Gap))));
  }

  Value ofSum(Value Terms, Peers Among) {
    Value Logs = of(Terms);
    if (!Logs || isShifted(Logs))
      return {};
    LogSum Sum(B, Logs, Among);
    return B.add(Sum.Shift, Sum.Rest);
  }

  /// `X` less its group's sum. The inner `where` keeps later passes from adding
  /// up the sum's two parts first, which would round the smaller away.
  Value less(Value X, const LogSum &Sum, Peers Among) {
    Value Lowest = B.constant(-INFINITY), Masked = equal(X, Lowest);
    Value Gap = B.where(Masked, Lowest, B.sub(X, Among.spread(B, Sum.Shift)));
    return B.where(Masked, Lowest, B.sub(Gap, Among.spread(B, Sum.Rest)));
  }

  /// log(1 - P).
  Value ofComplement(Value P) {
    Operation *Op = P.getDefiningOp();
    if (handsOn(Op)) {
      Value Inner = ofComplement(Op->getOperand(0));
      return Inner ? moveAs(B, Op, Inner) : Inner;
    }
    if (ApplyOp Sigmoid = definedBy(P, Fn::Sigmoid))
      return negated(softplus(Sigmoid.getOperand(0)));
    std::optional<Softmax> Found = asSoftmax(P);
    if (!Found)
      return {};
    // Only a lone largest score can have a weight of over a half.
    auto [X, Among] = *Found;
    LogSum All(B, X, Among);
    LogSum Others(B, B.where(All.IsTop, B.constant(-INFINITY), X), Among);
    Value Lead = less(X, Others, Among);
    Value Alone = B.mul(B.mul(All.IsTop, B.apply(Fn::Gt, {P, B.constant(0)})),
                        Among.spread(B, equal(All.Ties, B.constant(1))));
    return B.where(Alone, negated(softplus(Lead)),
                   B.apply(Fn::Log1p, negated(P)));
  }

  Builder &B;
  llvm::DenseMap<Value, Value> Known;
  int Depth = 0;
};

} // namespace

/// Builder::crossEntropy gives `(top - picked) + log(sum(exp(x - top)))`. Where
/// the picked class leads by far, both that and its slope cancel to 0.
static Value rewriteCrossEntropy(Builder &B, ApplyOp Op, bool Trains) {
  ApplyOp Gap = definedBy(Op.getOperand(0), Fn::Sub);
  ApplyOp Log = definedBy(Op.getOperand(1), Fn::Log);
  if (!Gap || !Log)
    return {};
  FoldOp Picked = foldedBy(Gap.getOperand(1), Reducer::Sum);
  FoldOp Sum = foldedBy(Log.getOperand(0), Reducer::Sum);
  if (!Picked || !Sum)
    return {};
  ApplyOp Choice = definedBy(Picked.getInput(), Fn::Where);
  ApplyOp Weights = definedBy(Sum.getInput(), Fn::ExpDiff);
  if (!Choice || !Weights)
    return {};

  Value Hot = Choice.getOperand(0), One = B.constant(1);
  Value Powers = Weights.getResult();
  Value Lessened = B.where(Hot, B.sub(Powers, One), Powers);
  Value Rest = B.fold(Reducer::Sum, Lessened, Sum.getAxis());
  Value Loss = B.add(Gap, B.apply(Fn::Log1p, Rest));
  if (!Trains)
    return Loss;
  Value Slopes = B.where(Hot, B.sub(Lessened, Rest), Powers);
  Value Linear = B.fold(Reducer::Sum,
                        B.apply(Fn::HeldMul, {Weights.getOperand(0), Slopes}),
                        Sum.getAxis());
  return B.apply(Fn::Surrogate,
                 {Loss, B.apply(Fn::HeldDiv, {Linear, B.add(Rest, One)})});
}

/// `softplus(x) - x * t` cancels where x is large and t is 1.
static Value rewriteBinaryCrossEntropy(Builder &B, ApplyOp Op) {
  ApplyOp Softplus = definedBy(Op.getOperand(0), Fn::Softplus);
  if (!Softplus)
    return {};
  Value X = Softplus.getOperand(0);
  auto Opposite = [&] { return B.apply(Fn::Softplus, B.apply(Fn::Neg, X)); };
  if (Op.getOperand(1) == X)
    return Opposite();
  ApplyOp Product = definedBy(Op.getOperand(1), Fn::Mul);
  if (!Product || Product.getOperand(0) != X)
    return {};
  Value Target = Product.getOperand(1);
  Value IfZero = B.apply(Fn::Chain, {B.sub(B.constant(1), Target), Softplus});
  return B.add(IfZero, B.apply(Fn::Chain, {Target, Opposite()}));
}

void gnn::stabilize(ProgramOp Program) {
  bool Trains = takesGradients(Program.getRole());
  rewriteEach(Program, [&](Builder &B, Operation *Any) -> Value {
    auto Op = dyn_cast<ApplyOp>(Any);
    if (!Op)
      return {};
    if (Op.getFn() == Fn::Log)
      return Logarithms(B).of(Op.getOperand(0));
    if (Op.getFn() == Fn::Add)
      return rewriteCrossEntropy(B, Op, Trains);
    return Op.getFn() == Fn::Sub ? rewriteBinaryCrossEntropy(B, Op) : Value();
  });
  // Only attention needs the speed of `exp_diff`.
  rewriteEach(Program, [](Builder &B, Operation *Any) -> Value {
    auto Op = dyn_cast<ApplyOp>(Any);
    if (!Op || Op.getFn() != Fn::ExpDiff)
      return {};
    return B.apply(Fn::ExpSub,
                   {Op.getOperand(0), B.apply(Fn::Finite, Op.getOperand(1))});
  });
}
