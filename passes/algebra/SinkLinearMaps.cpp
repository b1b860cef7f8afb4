// Moves linear work from inside a sum over edges to after it:
//
//   sum(s * (m @ W) + b) = sum(s * m) @ W + count * b
//   sum(f[dst] * m)      = f * sum(m)
//
// A row with no edges must still give exactly 0, so a factor that leaves the
// sum is replaced there by a harmless one.

#include "passes/Passes.h"
#include "passes/support/Chains.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::gnn;

namespace {

/// Single numbers that scale the whole of a term.
struct Scales {
  /// On the edges.
  Terms Inside;
  /// On the destinations. They apply straight after the sum, so that a mean is
  /// divided before anything stores it.
  Terms Outside;
};

class Sinker {
public:
  Sinker(Builder &B, MapAttr Map) : B(B), Map(Map) {}

  /// Whether the sum of `V` can be rewritten for the better.
  bool gains(Value V) const {
    V = withoutReshapes(V);
    return hasProduct(V, 0) || llvm::any_of(factorsOf(V), [&](Term Factor) {
             return Factor.Operand != V && perDestination(Factor.Operand);
           });
  }

  Value sum(Value V, Scales By) {
    if (auto Reshape = V.getDefiningOp<ReshapeOp>())
      return B.reshape(sum(Reshape.getInput(), By), shapeOf(V));
    if (Value Same = perDestination(V))
      return B.mul(plainSum(B.constant(1), By), guard({Same}).Operand);
    if (Terms Factors = factorsOf(V); Factors.size() > 1)
      return B.broadcast(sumProduct(Factors, By), Map.getTo(), shapeOf(V));
    if (!hasProduct(V, 0))
      return plainSum(V, By);

    if (auto Linear = LinearMap::withSharedWeight(V))
      return (*Linear)(B, sum(Linear->Input, By));
    // group-relations takes this one from directly under the sum.
    if (auto Linear = LinearMap::withPickedWeight(V)) {
      Value Scaled = scale(Linear->Input, std::exchange(By.Inside, {}));
      return plainSum((*Linear)(B, Scaled), By);
    }
    Terms Addends = addendsOf(V);
    for (Term &Addend : Addends)
      Addend.Operand = sum(Addend.Operand, By);
    return sumOf(B, Addends);
  }

private:
  static constexpr unsigned DeepestSearch = 8;

  /// The value of `V` for each destination, if all of its edges agree on it.
  Value perDestination(Value V) const {
    if (auto Gather = V.getDefiningOp<GatherOp>())
      return Gather.getMap() == Map ? Gather.getInput() : Value();
    return setOf(V) ? Value() : V;
  }

  /// Whether `V` is linear in a product that nothing else needs.
  bool hasProduct(Value V, unsigned Depth) const {
    if (!V.hasOneUse() || setOf(V) != Map.getFrom() || Depth > DeepestSearch)
      return false;
    if (auto Reshape = V.getDefiningOp<ReshapeOp>())
      return hasProduct(Reshape.getInput(), Depth + 1);
    if (LinearMap::withSharedWeight(V) || LinearMap::withPickedWeight(V))
      return true;
    if (Terms Addends = addendsOf(V); Addends.size() > 1)
      return llvm::any_of(Addends, [&](Term Addend) {
        return hasProduct(Addend.Operand, Depth + 1);
      });
    Terms Factors = factorsOf(V);
    llvm::erase_if(Factors, [&](Term Factor) {
      return Factor.Operand == V || perDestination(Factor.Operand) ||
             isNumber(Factor);
    });
    return Factors.size() == 1 && !Factors[0].Inverse &&
           hasProduct(Factors[0].Operand, Depth + 1);
  }

  static bool isNumber(Term Factor) { return widthOf(Factor.Operand) == 1; }

  Term guard(Term Factor) {
    Value V = Factor.Operand;
    bool NeverEmpty = Map.getFrom().getKind() == SetKind::SelfLoops;
    // The larger of anything and a positive number is no divisor of 0.
    ApplyOp Floor = definedBy(V, Fn::Maximum);
    bool Harmless =
        Factor.Inverse
            ? splatOf(Floor ? Floor.getOperand(1) : V).value_or(0) > 0 &&
                  (!Floor || Floor.getOperand(0).getDefiningOp<ReduceOp>())
            : isKnownFinite(V);
    if (!NeverEmpty && !Harmless)
      Factor.Operand = B.where(B.count(Map), V, B.constant(1));
    return Factor;
  }

  Value scale(Value V, const Terms &Numbers) {
    if (Numbers.empty())
      return V;
    return B.mul(B.reshape(productOf(B, Numbers), {1}), V);
  }

  Value plainSum(Value V, const Scales &By) {
    V = scale(V, By.Inside);
    Value Sum =
        setOf(V) ? B.reduce(Reducer::Sum, V, Map) : B.mul(B.count(Map), V);
    for (Term Factor : By.Outside) {
      Factor.Operand = B.reshape(Factor.Operand, {1});
      Sum = joinTerm(B, Sum, Factor);
    }
    return Sum;
  }

  Value sumProduct(const Terms &Factors, Scales By) {
    Terms Inner, After;
    for (Term Factor : Factors) {
      if (Value Same = perDestination(Factor.Operand))
        (isNumber(Factor) ? By.Outside : After)
            .push_back(guard({Same, Factor.Inverse, Factor.Place}));
      else
        (isNumber(Factor) ? By.Inside : Inner).push_back(Factor);
    }
    bool GoesOn = Inner.size() == 1 && !Inner[0].Inverse &&
                  hasProduct(Inner[0].Operand, 0);
    Value Sum =
        GoesOn ? sum(Inner[0].Operand, By) : plainSum(productOf(B, Inner), By);
    for (Term Factor : After)
      Sum = joinTerm(B, Sum, Factor);
    return Sum;
  }

  Builder &B;
  MapAttr Map;
};

} // namespace

/// The sum that `Op` is, or that it divides by a count to make a mean.
static ReduceOp sumUnder(Operation *Op, Scales &By) {
  auto Divide = llvm::dyn_cast<ApplyOp>(Op);
  if (!Divide || Divide.getFn() != Fn::Div)
    return llvm::dyn_cast<ReduceOp>(Op);
  ApplyOp Floor = definedBy(Divide.getOperand(1), Fn::Maximum);
  if (!Floor || !Floor.getOperand(0).getDefiningOp<CountOp>() ||
      splatOf(Floor.getOperand(1)) != 1 || widthOf(Floor) != 1 ||
      !Divide.getOperand(0).hasOneUse())
    return {};
  By.Outside.push_back({Floor, true});
  return Divide.getOperand(0).getDefiningOp<ReduceOp>();
}

void gnn::sinkLinearMaps(ProgramOp Program) {
  rewriteEach(Program, [](Builder &B, Operation *Op) -> Value {
    Scales By, Later;
    ReduceOp Sum = sumUnder(Op, By);
    if (!Sum || Sum.getKind() != Reducer::Sum || !isOnEdges(Sum.getInput()))
      return {};
    // A mean is rewritten whole, when its division comes up.
    if (Sum == Op && Op->hasOneUse() &&
        sumUnder(*Op->user_begin(), Later) == Sum)
      return {};
    Sinker Sink(B, Sum.getMap());
    if (!Sink.gains(Sum.getInput()))
      return {};
    return B.broadcast(Sink.sum(Sum.getInput(), By), setOf(Sum),
                       shapeOf(Op->getResult(0)));
  });
}
