// The running state of one reduction, in registers.

#ifndef GNNC_CODEGEN_KERNEL_REDUCTION_H
#define GNNC_CODEGEN_KERNEL_REDUCTION_H

#include "codegen/kernel/Scope.h"

namespace gnnc::codegen {

/// Serves `reduce`, `extremum`, `softmax_sum` and `total`. The state has a part
/// for each result. A saved state is added in just as an item is, which is how
/// the pieces of a hub are merged.
class Reduction {
public:
  /// Starts with nothing added.
  Reduction(Frame &F, mlir::Operation *Op);

  /// The f32 that `save` writes.
  static int64_t savedWidth(mlir::Operation *Op);

  /// `Place` is the item's number in its tile, and is needed after `weigh`.
  void add(Scope &Item, RegisterRange Range = {}, Val Place = {});
  /// For a softmax: takes in the maximum of a tile's scores, and keeps their
  /// weights for `add`. The sums are then rescaled once for the whole tile.
  void weigh(const Pointer &Scores, Val Count);
  void save(const Pointer &To);
  void addSaved(const Pointer &From);

  /// Gives `Row` the results. `Empty` says that nothing was added.
  void finish(Scope &Row, Val Empty);

private:
  /// Supplies the elements that an item adds to one part.
  using Source = llvm::function_ref<Val(unsigned Part, const Elements &)>;

  struct Part {
    Layout L;
    std::vector<Variable> State;
    int64_t SavedAt;
  };

  Pointer savedPart(const Pointer &Saved, unsigned Index) const;
  void add(Source Get, RegisterRange Range = {});
  void addToSoftmax(Source Get);
  /// Calls `Body` for each register of a softmax's sums, with the part, the
  /// elements, and the elements of the scores that weigh them.
  void forSums(RegisterRange Range,
               llvm::function_ref<void(Variable, unsigned, const Elements &,
                                       const Elements &)>
                   Body);

  Target &T;
  Strip Columns;
  mlir::Operation *Op;
  gnn::Reducer Kind;
  llvm::SmallVector<Part, 2> Parts;
  Pointer Weights;
};

} // namespace gnnc::codegen

#endif
