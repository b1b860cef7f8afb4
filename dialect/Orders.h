// The derivatives that the caller of a layer asks for.

#ifndef GNNC_DIALECT_ORDERS_H
#define GNNC_DIALECT_ORDERS_H

#include "dialect/GnnOps.h"

namespace gnnc::gnn {

/// The name by which a caller knows an argument: "field SET.NAME", "seed
/// OUTPUT", "epoch", or "param NAME", which a statistic has too.
std::string keyOf(Operation *Argument);

/// One differentiation. A list that is null has everything.
struct Order {
  /// Names of outputs, and keys of arguments.
  mlir::ArrayAttr Seeded, Reached;

  bool seeds(llvm::StringRef Output) const;
  bool reaches(Operation *Argument) const;
};

/// Those of the module around `Op`, from the first. There is at least one.
llvm::SmallVector<Order> ordersOf(Operation *Op);

/// Whether it can be the value of `OrdersAttr`.
bool areOrders(mlir::Attribute Value);

} // namespace gnnc::gnn

#endif
