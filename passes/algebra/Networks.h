// A *network* is a chain of products, gathers and sums, flattened into a sum of
// terms. Each term is one einsum of several factors, perhaps summed over the
// edges of a map. Its factors can be multiplied in any order.

#ifndef GNNC_PASSES_ALGEBRA_NETWORKS_H
#define GNNC_PASSES_ALGEBRA_NETWORKS_H

#include "dialect/Builder.h"

namespace gnnc::gnn {

/// Names of axes, in row-major order.
using Labels = llvm::SmallVector<int64_t, 4>;

/// Which rows of a value a term reads.
struct Site {
  /// Whether they are seen from the edges that the term sums over, and not from
  /// the rows of its result.
  bool Inside = false;
  /// The gather that leads to them from there, if any.
  MapAttr Via;

  bool operator==(const Site &) const = default;
};

struct Factor {
  Value Operand;
  Labels Axes;
  Site At;
  /// The division that it is the divisor of, if any.
  Operation *Divides = nullptr;
};

struct NetworkTerm {
  llvm::SmallVector<Factor, 6> Factors;
  MapAttr Sum;
  double Scale = 1;
};

struct Network {
  llvm::SmallVector<NetworkTerm, 2> Terms;
  Labels Axes;
  /// Of each label.
  Shape Sizes;
  /// The ops that it stands for.
  llvm::SmallVector<Operation *> Opened;

  /// Opens `Root` and what only it uses, down to `Depth` products or folds on
  /// any path. Gives nothing if that has too many factors or terms.
  /// `Closed` stays one factor.
  static std::optional<Network> of(Value Root, int Depth, Value Closed = {});

  Shape shapeOf(const Labels &Of) const;
};

/// Whether the op sums over axes, or makes a row wider than its operands'.
bool isJoin(Operation *Op);

} // namespace gnnc::gnn

#endif
