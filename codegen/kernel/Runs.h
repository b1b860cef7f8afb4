// A *run* is some evenly spaced elements of a row, which a CPU holds in one
// long vector. Where they start is known only when the code runs, so one loop
// serves a row of any width. A GPU's thread has a run of one element.
//
// A view, such as a broadcast, keeps elements evenly spaced only up to the end
// of some axis. It then shortens the run, and the loop goes on from there.

#ifndef GNNC_CODEGEN_KERNEL_RUNS_H
#define GNNC_CODEGEN_KERNEL_RUNS_H

#include "codegen/kernel/Indexing.h"
#include "codegen/target/Target.h"

namespace gnnc::codegen {

struct Run {
  Val First;
  /// If it is 0, all lanes have the same element, and values are scalars.
  int64_t Stride = 0;
  int64_t Lanes = 1;
  /// The lanes that are still in use. The runs of one pass of a loop share it.
  Variable Length{};

  /// Loops over the elements from `Begin` to `End`, of which there are some.
  static void forEach(Code &C, Val Begin, Val End, int64_t Lanes,
                      llvm::function_ref<void(const Run &)> Body);
  /// The lanes for a loop over that many elements.
  static int64_t lanesFor(Target &T, int64_t Elements);

  Run from(Val Start) const { return {Start, Stride, Lanes, Length}; }
  /// Shortens it so that it ends within `Elements` of its first.
  void endWithin(Val Elements) const;
  /// The elements of an operand that these read.
  Run through(const Indexing &Into) const;

  /// A value with one element for each lane, unless all have the same.
  Val spread(Val X) const;
  /// The i32 numbers of its elements.
  Val numbers() const;
  /// A vector that is true in the lanes that are in use.
  Val mask() const;

  Val load(Target &T, const Pointer &Row) const;
  /// Its stride is at most 1.
  void store(Target &T, Val X, const Pointer &Row) const;
};

} // namespace gnnc::codegen

#endif
