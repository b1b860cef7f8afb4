// Follows empty labels to the elements that depend on them.

#ifndef GNNC_PASSES_MODEL_EMPTYLABELS_H
#define GNNC_PASSES_MODEL_EMPTYLABELS_H

#include "dialect/Builder.h"

#include "llvm/ADT/StringSet.h"

namespace gnnc::gnn {

class EmptyLabels {
public:
  /// `Names` are spelled `set.field`.
  explicit EmptyLabels(mlir::ArrayAttr Names);

  /// Takes the ops of a model in order. An empty float label becomes 0.
  void visit(Operation *Op);

  /// A value of `V`'s type that is not 0 where `V` depends on an empty label,
  /// or null if it never does.
  Value maskOf(Value V) const { return Masks.lookup(V); }

private:
  bool isLabel(SetAttr Set, llvm::StringRef Field) const;
  bool readsLabel(MapAttr Map) const;
  Value maskOrZero(Builder &B, Value V) const;
  Value propagate(Builder &B, Operation *Op) const;

  llvm::StringSet<> Labels;
  llvm::DenseMap<Value, Value> Masks;
};

} // namespace gnnc::gnn

#endif
