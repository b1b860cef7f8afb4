#include "codegen/kernel/Indexing.h"

using namespace gnnc::codegen;
using namespace gnnc::gnn;

Shape Indexing::stridesOf(ShapeRef Dims) {
  Shape Strides(Dims.size());
  for (size_t Axis = 0; Axis < Dims.size(); ++Axis)
    Strides[Axis] =
        Dims[Axis] > 1 ? elementCount(Dims.drop_front(Axis + 1)) : 0;
  return Strides;
}

Indexing Indexing::broadcast(ShapeRef Result, ShapeRef Operand) {
  Shape Strides(Result.size() - Operand.size(), 0);
  Strides.append(stridesOf(Operand));
  return {Result, Strides};
}

Indexing Indexing::ofView(Operation *Op) {
  ShapeRef Result = shapeOf(Op->getResult(0));
  ShapeRef Operand = shapeOf(Op->getOperand(0));
  Indexing View = broadcast(Result, Operand);
  if (auto Slice = llvm::dyn_cast<SliceOp>(Op))
    View.Offset = Slice.getStart() * View.Strides[Slice.getAxis()];
  if (auto Transpose = llvm::dyn_cast<TransposeOp>(Op))
    View.Strides = llvm::map_to_vector<4>(
        Transpose.getOrder(), [&](int64_t Axis) { return View.Strides[Axis]; });
  return View;
}

Indexing Indexing::byLabels(ShapeRef Dims, ShapeRef Labels, ShapeRef Operand,
                            ShapeRef OperandLabels) {
  Shape Strides(Dims.size(), 0);
  for (auto [Label, Stride] : llvm::zip(OperandLabels, stridesOf(Operand)))
    if (const auto *Found = llvm::find(Labels, Label); Found != Labels.end())
      Strides[Found - Labels.begin()] = Stride;
  return {Dims, Strides};
}

Indexing::Progress Indexing::along(int64_t Stride) const {
  // From the last axis on, join those that follow one another in both shapes.
  int64_t Own = 1, Other = 0, Span = 1;
  for (auto [Size, Next] :
       llvm::zip(llvm::reverse(Dims), llvm::reverse(Strides))) {
    if (Size == 1)
      continue;
    if (Span == 1 || Next != Span / Own * Other) {
      if (Span > Stride)
        return Stride % Own ? Progress{0, 1}
                            : Progress{Stride / Own * Other, Span};
      Own = Span;
      Other = Next;
    }
    Span *= Size;
  }
  return Stride % Own ? Progress{0, 1} : Progress{Stride / Own * Other, 0};
}

ContractIndexing::ContractIndexing(ContractOp Op) {
  Shape Summed, Sizes;
  for (auto [Label, Size] : llvm::zip(Op.getLhsAxes(), shapeOf(Op.getLhs()))) {
    if (!llvm::is_contained(Op.getAxes(), Label)) {
      Summed.push_back(Label);
      Sizes.push_back(Size);
    }
  }
  Terms = elementCount(Sizes);
  for (auto [Operand, Labels] : {std::pair(Op.getLhs(), Op.getLhsAxes()),
                                 std::pair(Op.getRhs(), Op.getRhsAxes())}) {
    ForResult.push_back(Indexing::byLabels(shapeOf(Op), Op.getAxes(),
                                           shapeOf(Operand), Labels));
    ForTerm.push_back(
        Indexing::byLabels(Sizes, Summed, shapeOf(Operand), Labels));
  }
}
