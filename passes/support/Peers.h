// The numbers that a reducer or a softmax takes together.

#ifndef GNNC_PASSES_SUPPORT_PEERS_H
#define GNNC_PASSES_SUPPORT_PEERS_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// Those that `Map` sends to one row, or with no map those along `Axis`.
struct Peers {
  MapAttr Map;
  int64_t Axis = 0;

  static Peers of(FoldOp Fold) {
    return {.Axis = static_cast<int64_t>(Fold.getAxis())};
  }

  Value combine(Builder &B, Reducer Kind, Value V) const {
    return Map ? B.reduce(Kind, V, Map) : B.fold(Kind, V, Axis);
  }
  /// Gives each number the value of its group.
  Value spread(Builder &B, Value V) const { return Map ? B.gather(V, Map) : V; }

  /// The softmax of `Scores` is the first, divided by its group's second.
  std::pair<Value, Value> softmaxParts(Builder &B, Value Scores) const {
    Value Top = B.apply(Fn::StopGradient, combine(B, Reducer::Max, Scores));
    Value Weights = B.apply(Fn::ExpDiff, {Scores, spread(B, Top)});
    // The sum is at least 1 unless every score is minus infinity.
    return {Weights, B.apply(Fn::Maximum, {combine(B, Reducer::Sum, Weights),
                                           B.constant(0.5)})};
  }
};

} // namespace gnnc::gnn

#endif
