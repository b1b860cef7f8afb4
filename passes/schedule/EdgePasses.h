// Which loops over the edges will need each edge value, before fusion has made
// them. A value that is not stored is computed again in each.

#ifndef GNNC_PASSES_SCHEDULE_EDGEPASSES_H
#define GNNC_PASSES_SCHEDULE_EDGEPASSES_H

#include "passes/support/Rewriting.h"

namespace gnnc::gnn {

/// A loop over a set of edges. Work shares a loop if it waits for equally many
/// reductions, its *level*, and does not need two different walks.
struct EdgePass {
  int Level = 0;
  /// Null if any order of the edges will do.
  MapAttr Walk;

  bool operator==(const EdgePass &) const = default;
};

class EdgePasses {
public:
  explicit EdgePasses(ProgramOp Program);

  /// The values that are chosen to be in memory.
  ValueSet Stored;

  /// The ops that make edge values, in order.
  llvm::ArrayRef<Operation *> ops() const { return Ops; }
  int levelOf(Operation *Op) const { return Levels.lookup(Op); }
  /// Whether an edge value is in memory, by choice or not.
  bool isStored(Value V) const;

  /// Finds the passes that need the op's value. Its users' must be up to date.
  void update(Operation *Op);
  /// Up to a few of them.
  llvm::ArrayRef<EdgePass> of(Operation *Op) const { return Passes.at(Op); }

  /// What a pass does to compute `Op`: the op itself and those on the edges
  /// above it, as far as the stored values that it then reads.
  struct Work {
    llvm::SmallVector<Operation *> Ops;
    llvm::SmallVector<Value> Reads;
  };
  Work workFor(Operation *Op) const;

private:
  llvm::SmallVector<Operation *> Ops;
  llvm::DenseMap<Operation *, int> Levels;
  llvm::DenseMap<Operation *, llvm::SmallVector<EdgePass, 4>> Passes;
};

} // namespace gnnc::gnn

#endif
