// Which element of an operand an element of a result reads. The same formulas
// serve numbers known at compile time and numbers in the generated code.

#ifndef GNNC_CODEGEN_KERNEL_INDEXING_H
#define GNNC_CODEGEN_KERNEL_INDEXING_H

#include "dialect/GnnOps.h"
#include "runtime/abi/Formula.h"

namespace gnnc::codegen {

/// A linear function of the coordinates of an element in a row-major shape.
class Indexing {
public:
  /// Into `Operand`, which is broadcast to `Result`.
  static Indexing broadcast(gnn::ShapeRef Result, gnn::ShapeRef Operand);
  /// Into the operand of a transpose, a broadcast or a slice.
  static Indexing ofView(mlir::Operation *Op);
  /// From a shape whose axes have `Labels`, into `Operand`. A label that the
  /// operand lacks is ignored, and one that only it has stays at 0.
  static Indexing byLabels(gnn::ShapeRef Dims, gnn::ShapeRef Labels,
                           gnn::ShapeRef Operand, gnn::ShapeRef OperandLabels);

  template <typename Index> Index operator()(Index Element) const {
    if (Offset == 0 && Strides == stridesOf(Dims))
      return Element;
    Index Result = Element * 0 + Offset;
    for (auto [Size, Own, Stride] : llvm::zip(Dims, stridesOf(Dims), Strides))
      if (Size > 1 && Stride)
        Result = Result + Element / Own % Size * Stride;
    return Result;
  }

  /// What it does to elements that are `Stride` apart: they come out `Stride`
  /// apart as long as they stay within one block of `Span` elements. A `Span`
  /// of 0 is all of them.
  struct Progress {
    int64_t Stride, Span;
  };
  Progress along(int64_t Stride) const;

  /// The same function, for the runtime.
  plan::Access access() const {
    return {gnn::ShapeRef(Dims).vec(), gnn::ShapeRef(Strides).vec(), Offset};
  }

  static gnn::Shape stridesOf(gnn::ShapeRef Dims);

private:
  Indexing(gnn::ShapeRef Dims, gnn::Shape Strides)
      : Dims(Dims), Strides(std::move(Strides)) {}

  gnn::Shape Dims, Strides;
  int64_t Offset = 0;
};

/// An operand's element in a contraction is the sum of a part for the result's
/// element and a part for the term.
struct ContractIndexing {
  explicit ContractIndexing(gnn::ContractOp Op);

  int64_t Terms = 1;
  llvm::SmallVector<Indexing, 2> ForResult, ForTerm;
};

/// A shape seen as [outer, one axis, inner].
struct AroundAxis {
  AroundAxis(gnn::ShapeRef Dims, size_t Axis)
      : Size(Dims[Axis]), Inner(gnn::elementCount(Dims.drop_front(Axis + 1))) {}

  template <typename Index> Index along(Index Element) const {
    return Element / Inner % Size;
  }

  /// The same outer and inner position, at `Position` of an axis of `NewSize`.
  template <typename Index>
  Index moved(Index Element, Index Position, int64_t NewSize) const {
    return (Element / (Inner * Size) * NewSize + Position) * Inner +
           Element % Inner;
  }

  int64_t Size, Inner;
};

} // namespace gnnc::codegen

#endif
