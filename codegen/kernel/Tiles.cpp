#include "codegen/kernel/Tiles.h"

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Matrices.h"
#include "passes/Passes.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

/// Slots start on a cache line, which also suits tensor cores.
static constexpr int64_t SlotAlignment = 64;

static int64_t bytesOf(mlir::Type Element) {
  return Element.getIntOrFloatBitWidth() / 8;
}

Tiles::Tiles(KernelOp Kernel) : Walk(Kernel.getWalkAttr()) {
  // The first stage whose loop can compute each value.
  llvm::DenseMap<Value, int> Ready;
  for (Operation &Op : Kernel.getBody()->without_terminator()) {
    int Stage = 0;
    for (Value Operand : Op.getOperands())
      Stage = std::max(Stage, Ready.lookup(Operand));
    Value Result = Op.getResult(0);
    if (llvm::isa<ProductOp>(Op)) {
      size_t Input = slotFor(Op.getOperand(0), &Op, false, Stage);
      Products.push_back(
          {&Op, Stage, Input, slotFor(Result, Kernel, false, -1)});
      LastStage = std::max(LastStage, ++Stage);
    }
    Ready[Result] = Stage;
  }
  for (OuterSumOp Op : Kernel.getOps<OuterSumOp>()) {
    size_t Lhs = slotFor(Op.getLhs(), Op, true, LastStage);
    OuterSums.push_back(
        {Op, LastStage, Lhs, slotFor(Op.getRhs(), Op, false, LastStage)});
  }
}

size_t Tiles::slotFor(Value V, Operation *User, bool Finite, int Stage) {
  V = withoutReshapes(V);
  auto Half = User->getAttrOfType<mlir::TypeAttr>(MultiplyInAttr);
  mlir::Type Element = Half ? Half.getValue() : typeOf(V).getElementType();
  for (auto [Index, S] : llvm::enumerate(Slots))
    if (S.What == V && S.Element == Element && S.Finite == Finite)
      return Index;
  Slots.push_back({V, Element, Finite, Stage, ItemBytes});
  ItemBytes += llvm::alignTo(widthOf(V) * bytesOf(Element), SlotAlignment);
  return Slots.size() - 1;
}

bool Tiles::usesTensorCores() const {
  return llvm::any_of(Slots, [](const Slot &S) { return !S.Element.isF32(); });
}

void Tiles::begin(Frame &F) {
  T = &F.target();
  if (ItemBytes)
    Scratch = F.scratch(ItemBytes * T->tuning().TileRows);
}

Pointer Tiles::addressOf(size_t Index) const {
  const Slot &S = Slots[Index];
  int64_t Size = bytesOf(S.Element);
  return Pointer{Scratch, S.Element, SlotAlignment / Size} +
         S.ByteOffset * T->tuning().TileRows / Size;
}

/// One block of a slot whose items are `[M, B, K]`, with M rows for each item.
Matrix Tiles::matrixOf(size_t Index, ShapeRef Dims, Val Block) const {
  return {addressOf(Index).at(Block, Dims[2]), Dims[1] * Dims[2]};
}

void Tiles::fill(Scope &Item, Val Row, int Stage) {
  for (const Work &W : Products)
    if (Value Result = W.Op->getResult(0); W.Stage < Stage)
      Item.define(Result, addressOf(W.Second).at(Row, widthOf(Result)));
  for (auto [Index, S] : llvm::enumerate(Slots)) {
    if (S.Stage != Stage)
      continue;
    Layout L = T->layoutFor(widthOf(S.What));
    T->storeRow(addressOf(Index).at(Row, L.Size), L.Size, [&](int32_t R) {
      Val X = Item.get(S.What, L.elementsOf(R));
      return S.Finite ? emitFunction(*T, Fn::Finite, X) : X;
    });
  }
}

void Tiles::multiply(const Multiplication &M, Operation *Op) {
  if (Op->hasAttr(MultiplyInAttr))
    T->multiplyOnTensorCores(M);
  else
    emitMultiplication(*T, M);
}

/// Multiplies `Count` items from `First` on, or one item if `Count` is null.
void Tiles::multiplyTile(const Work &W, Val First, Val Count, Pointer Weight) {
  Code &C = T->code();
  ShapeRef In = shapeOf(W.Op->getOperand(0)), Out = shapeOf(W.Op->getResult(0));
  C.loop(C.i64(0), C.i64(In[1]), [&](Val Block) {
    Val FirstBlock = First * (In[0] * In[1]) + Block;
    multiply({.Out = matrixOf(W.Second, Out, FirstBlock),
              .Lhs = matrixOf(W.First, In, FirstBlock),
              .Rhs = {Weight.at(Block, In[2] * Out[2]), Out[2]},
              .Rows = Count ? Count * In[0] : C.i64(In[0]),
              .Depth = C.i64(In[2]),
              .Columns = Out[2],
              .KnownRows = Count ? 0 : In[0],
              .KnownDepth = In[2]},
             W.Op);
  });
}

void Tiles::addOuterProducts(const Work &W, Val Count, Pointer Sum) {
  Code &C = T->code();
  ShapeRef In = shapeOf(W.Op->getOperand(0)),
           Out = shapeOf(W.Op->getOperand(1));
  // Tensor cores sum over whole tiles.
  if (W.Op->hasAttr(MultiplyInAttr)) {
    C.loop(Count, C.i64(T->tuning().TileRows), [&](Val Row) {
      for (size_t Index : {W.First, W.Second}) {
        int64_t Width = widthOf(Slots[Index].What);
        clear(*T, addressOf(Index).at(Row, Width), Width);
      }
    });
    T->synchronize();
  }
  C.loop(C.i64(0), C.i64(In[1]), [&](Val Block) {
    multiply({.Out = {Sum.at(Block, In[2] * Out[2]), Out[2]},
              .Lhs = matrixOf(W.First, In, Block).transposed(),
              .Rhs = matrixOf(W.Second, Out, Block),
              .Rows = C.i64(In[2]),
              .Depth = Count * In[0],
              .Columns = Out[2],
              .Accumulate = true,
              .KnownRows = In[2]},
             W.Op);
  });
}

void Tiles::forItems(Scope &Owner, Val Begin, Val End, MakeScope Make,
                     llvm::function_ref<void(Scope &)> Body, SumAddress SumOf) {
  Code &C = T->code();
  if (!ItemBytes) {
    C.loop(Begin, End, [&](Val Position) { Body(*Make(Position)); });
    return;
  }
  Val Most = C.i64(T->tuning().TileRows), Zero = C.i64(0);
  C.loop(Begin, End, Most, [&](Val Start) {
    Val Count = C.min(End - Start, Most);
    for (int Stage = 0; Stage <= LastStage; ++Stage) {
      C.loop(Zero, Count, [&](Val Row) {
        std::unique_ptr<Scope> Item = Make(Start + Row);
        fill(*Item, Row, Stage);
        if (Stage == LastStage)
          Body(*Item);
      });
      T->synchronize();
      for (const Work &W : Products) {
        if (W.Stage != Stage)
          continue;
        auto Op = llvm::cast<ProductOp>(W.Op);
        MapAttr Map = Op.getMapAttr();
        if (!Map || Map == Walk)
          multiplyTile(W, Zero, Count, Owner.addressOf(Op.getWeight()));
        else
          C.loop(Zero, Count, [&](Val Row) {
            multiplyTile(
                W, Row, Val(),
                Make(Start + Row)->through(Map).addressOf(Op.getWeight()));
          });
        T->synchronize();
      }
    }
    for (const Work &W : OuterSums) {
      addOuterProducts(W, Count, SumOf(llvm::cast<OuterSumOp>(W.Op)));
      T->synchronize();
    }
  });
}
