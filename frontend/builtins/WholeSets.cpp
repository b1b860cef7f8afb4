// Reducers and softmax over all the rows of a set, on all ranks.

#include "frontend/builtins/Builtins.h"
#include "frontend/terms/Operands.h"
#include "frontend/terms/Sets.h"

#include <cmath>

namespace gnnc::frontend {
namespace {

using gnn::Fn;
using mlir::Value;

class WholeSet {
public:
  WholeSet(gnn::Builder &B, gnn::SetAttr Set) : B(B), Set(Set) {}

  Value sum(Value X) {
    return B.acrossRanks(gnn::RankSum::Shares, B.total(X), Set);
  }
  Value mean(Value X) { return overAtLeastOne(sum(X), count()); }

  /// Rows that tie share the gradient, however the ranks divide them.
  Value max(Value X) {
    const Value Top = top(X), Ties = B.apply(Fn::Eq, {X, Top});
    const Value Tied =
        overAtLeastOne(sum(B.where(Ties, X, B.constant(0))), sum(Ties));
    return orZero(B.apply(Fn::Surrogate, {Top, Tied}));
  }
  Value min(Value X) { return B.sub(B.constant(0), max(B.apply(Fn::Neg, X))); }

  Value logSumExp(Value X) {
    const Value Top = top(X);
    return orZero(B.add(Top, logOfSum(X, Top)));
  }
  Value logSoftmax(Value X) {
    const Value Top = top(X);
    return B.sub(B.sub(X, B.apply(Fn::Finite, Top)), logOfSum(X, Top));
  }
  Value softmax(Value X) {
    const Value Weights = B.apply(Fn::ExpDiff, {X, top(X)});
    return B.div(Weights, atLeastHalf(sum(Weights)));
  }

private:
  Value count() { return sum(B.broadcast(B.constant(1), Set, {1})); }
  Value orZero(Value Result) { return B.where(count(), Result, B.constant(0)); }
  Value overAtLeastOne(Value Sum, Value Count) {
    return B.div(Sum, B.apply(Fn::Maximum, {Count, B.constant(1)}));
  }
  /// A sum of weights is at least 1, unless every score is minus infinity.
  Value atLeastHalf(Value Sum) {
    return B.apply(Fn::Maximum, {Sum, B.constant(0.5)});
  }
  Value logOfSum(Value X, Value Top) {
    return B.apply(Fn::Log, atLeastHalf(sum(B.apply(Fn::ExpDiff, {X, Top}))));
  }

  /// The largest, with no gradient, or minus infinity if there are no rows.
  Value top(Value X) {
    X = B.toOwners(gnn::Reducer::Max, B.apply(Fn::StopGradient, X));
    const gnn::MapAttr All = gnn::MapAttr::of(gnn::MapKind::All, gnn::setOf(X));
    const Value Own = B.where(B.count(All), B.reduce(gnn::Reducer::Max, X, All),
                              B.constant(-INFINITY));
    return B.acrossRanks(gnn::RankSum::Largest,
                         B.regroup(Own, {}, gnn::shapeOf(X)), Set);
  }

  gnn::Builder &B;
  gnn::SetAttr Set;
};

} // namespace

Term combineSet(Context &Ctx, std::string_view Name, const Term &Given,
                const Term &Over) {
  static const std::map<std::string_view, Value (WholeSet::*)(Value)> Forms = {
      {"sum", &WholeSet::sum},
      {"mean", &WholeSet::mean},
      {"max", &WholeSet::max},
      {"min", &WholeSet::min},
      {"logsumexp", &WholeSet::logSumExp},
      {"softmax", &WholeSet::softmax},
      {"log_softmax", &WholeSet::logSoftmax}};
  const auto *Rows = Over.as<Domain>();
  if (!Rows) {
    Ctx.mismatch(Over, "a set").help("`axis = k` works within each row");
    return {};
  }
  const Term Moved = moveTo(Ctx, Given, *Rows);
  if (!Moved)
    return {};
  gnn::Builder &B = Ctx.builder();
  WholeSet Whole(B, Rows->Set);
  const Value Result = (Whole.*Forms.at(Name))(
      B.broadcast(Moved.rows(), Rows->Set, shapeOf(Moved)));
  return {Tensor{Result, gnn::setOf(Result) && Rows->Flipped}};
}

} // namespace gnnc::frontend
