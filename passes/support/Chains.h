// Nested products and sums as flat lists of terms.

#ifndef GNNC_PASSES_SUPPORT_CHAINS_H
#define GNNC_PASSES_SUPPORT_CHAINS_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

struct Term {
  Value Operand;
  /// A divisor of a product, or subtracted from a sum.
  bool Inverse = false;
  /// Of the op that joined it, if any did.
  mlir::LocationAttr Place;
};

/// Joins `Next` to `To` by one of two functions, and remembers its place.
Value joinTerm(Builder &B, Value To, const Term &Next, Fn Join = Fn::Mul,
               Fn InverseJoin = Fn::Div);

using Terms = llvm::SmallVector<Term>;

/// The factors of `V`. It looks inside a product that has other users only if
/// that is narrower than `V`, and so cheap to do again.
Terms factorsOf(Value V);
Terms addendsOf(Value V);

/// Multiplies the narrow factors first. No factors give 1.
Value productOf(Builder &B, const Terms &Factors);
Value sumOf(Builder &B, const Terms &Addends);

/// A contraction seen as a linear map of one operand.
struct LinearMap {
  Value Input, Weight;
  Shape InputAxes, WeightAxes, Axes;

  /// Null unless `V` contracts a value on a set with a weight that is shared.
  static std::optional<LinearMap> withSharedWeight(Value V);
  /// The same, for a matrix that a category picks. `Weight` is the gather.
  static std::optional<LinearMap> withPickedWeight(Value V);
  /// The same, for a matrix that an edge takes from one of its ends.
  static std::optional<LinearMap> withGatheredWeight(Value V);

  /// For an input with one axis, which is summed over: the weight, with that
  /// axis first and then the result's.
  Value weightByInput(Builder &B) const;

  Value operator()(Builder &B, Value Operand) const {
    return B.contract(Operand, InputAxes, Weight, WeightAxes, Axes);
  }
};

} // namespace gnnc::gnn

#endif
