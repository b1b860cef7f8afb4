#include "codegen/kernel/OuterSums.h"

#include "codegen/kernel/BlockProducts.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/SparseMatrices.h"
#include "passes/Passes.h"

#include <numeric>

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

int64_t OuterSum::scratchBytes() const {
  return Sparse && !HeldRegisters ? widthOf(op()) * sizeof(float) : 0;
}

bool OuterSum::usesTensorCores() const {
  return !Sparse && OuterSumOp(Op).getMultiplyInAttr();
}

bool OuterSum::joinsTiles() const {
  return T->warp() && !Sparse && (!HeldRegisters || BlockPasses);
}

void OuterSum::takeRegisters(int64_t Tasks, int64_t &Free) {
  ShapeRef Dims = shapeOf(Op);
  if (int64_t Needed =
          Dims[0] * Patches::ofSum(Dims[1], Dims[2], Tasks).registers();
      BlockPasses) {
    HeldRegisters = Needed <= Free ? Needed : 0;
    Free -= HeldRegisters;
    Slices = HeldRegisters ? 1 : std::gcd(Dims[1], Tasks);
    return;
  }
  int64_t Units = Sparse              ? Dims[2]
                  : usesTensorCores() ? Dims[1] / FragmentSide
                                      : Dims[1];
  Slices = std::gcd(Units, Tasks);
  auto RegistersFor = [](int64_t Width) {
    return Layout::onGpu(Width, WarpSize, 4).registers();
  };
  int64_t Needed = Sparse ? Dims[2] / Slices * RegistersFor(Dims[1])
                   : usesTensorCores()
                       ? widthOf(Op) / Slices / WarpSize
                       : Dims[0] * Dims[1] / Slices * RegistersFor(Dims[2]);
  HeldRegisters = Needed <= Free ? Needed : 0;
  Free -= HeldRegisters;
}

void OuterSum::inOwnSlice(llvm::function_ref<void(Val)> Body) {
  Code &C = T->code();
  if (!T->warp() || isInPatches())
    Body(C.i64(0));
  else if (Slices == T->tasksInBlock())
    Body(T->taskInBlock());
  else
    C.when(T->taskInBlock() < Slices, [&] { Body(T->taskInBlock()); });
}

void OuterSum::forParts(Val Slice,
                        llvm::function_ref<void(Multiplication, Val)> Body) {
  Code &C = T->code();
  ShapeRef Dims = shapeOf(Op);
  int64_t Rows = Dims[1] / Slices, Registers = HeldRegisters / Dims[0];
  auto Take = [&](Val Part, llvm::ArrayRef<Variable> Own) {
    Pointer Start = Sum.at(Part, Dims[1] * Dims[2]).at(Slice, Rows * Dims[2]);
    Body({.Out = {Start, Dims[2]},
          .Rows = C.i64(Rows),
          .Columns = Dims[2],
          .Accumulate = true,
          .KnownRows = Rows,
          .Held = Own},
         Part);
  };
  if (!HeldRegisters)
    C.loop(C.i64(0), C.i64(Dims[0]), [&](Val Part) { Take(Part, {}); });
  for (int64_t Part = 0; HeldRegisters && Part < Dims[0]; ++Part)
    Take(C.i64(Part), llvm::ArrayRef(Held).slice(Part * Registers, Registers));
}

void OuterSum::start(Frame &F, const Pointer &To, Val Live) {
  T = &F.target();
  TileRows = F.config().getTile();
  Sum = To;
  Code &C = T->code();
  Held = llvm::map_to_vector(llvm::seq(HeldRegisters),
                             [&](int64_t) { return C.variable(C.f32(0)); });
  if (scratchBytes()) {
    Turned = {{F.scratch(scratchBytes()), Sum.Element, std::min(T->lanes(), 16),
               0, /*Padded=*/!T->warp()},
              shapeOf(Op)[1]};
    int64_t Size = shapeOf(Op)[2] / Slices * Turned.RowStride;
    inOwnSlice(
        [&](Val Slice) { clear(*T, Turned.Start.at(Slice, Size), Size); });
  } else if (!HeldRegisters) {
    inOwnSlice([&](Val Slice) {
      forParts(Slice, [&](const Multiplication &M, Val) {
        C.when(Live, [&] { clear(*T, M.Out.Start, M.KnownRows * M.Columns); });
      });
    });
  }
  T->synchronize();
}

Val OuterSum::rowsRead(Val Count) const {
  if (usesTensorCores() || joinsTiles())
    return T->code().i64(TileRows);
  int64_t Unit = T->tuning().ProductUnroll;
  return Sparse ? Count : (Count + (Unit - 1)) / Unit * Unit;
}

void OuterSum::addTile(Val Slice, const Matrix &Lhs, const Matrix &Rhs,
                       Val Rows) {
  ShapeRef In = shapeOf(Op.getLhs()), Out = shapeOf(Op.getRhs());
  if (Sparse) {
    int64_t Columns = Out[2] / Slices;
    Matrix Own{Rhs.Start.at(Slice, Columns), Rhs.RowStride};
    if (HeldRegisters)
      addSparseOuterProducts(*T, Held, Own, Columns, Lhs, Rows);
    else
      addSparseOuterProducts(
          *T, Matrix{Turned.Start.at(Slice, Columns * In[2]), In[2]}, Own,
          Columns, Lhs, Rows);
    return;
  }
  forParts(Slice, [&](Multiplication M, Val Part) {
    M.Lhs = Matrix{Lhs.Start.at(Part, In[2]).at(Slice, M.KnownRows),
                   Lhs.RowStride / In[0]}
                .transposed();
    M.Rhs = {Rhs.Start.at(Part, Out[2]), Rhs.RowStride / In[0]};
    M.Depth = Rows * In[0];
    M.Unit = T->warp() ? T->tuning().ProductUnroll : 1;
    M.KnownDepth = isInPatches() ? TileRows * T->tasksInBlock() * In[0] : 0;
    if (isInPatches())
      addInBlock(*T, M, *BlockPasses);
    else if (usesTensorCores())
      T->warp()->multiplyOnTensorCores(M);
    else
      emitMultiplication(*T, M);
  });
}

void OuterSum::add(const Matrix &Lhs, const Matrix &Rhs, Val Rows) {
  Code &C = T->code();
  int64_t Tiles = T->tasksInBlock();
  inOwnSlice([&](Val Slice) {
    if (Tiles == 1 || joinsTiles()) {
      addTile(Slice, Lhs, Rhs, Rows * Tiles);
      return;
    }
    C.rolledLoop(C.i64(0), C.i64(Tiles), [&](Val Task) {
      auto TileOf = [&](const Matrix &All) {
        return Matrix{All.Start.at(Task, TileRows * All.RowStride),
                      All.RowStride};
      };
      addTile(Slice, TileOf(Lhs), TileOf(Rhs), Rows);
    });
  });
}

void OuterSum::turnBack() {
  Code &C = T->code();
  int64_t K = shapeOf(Op)[1], N = shapeOf(Op)[2];
  auto Move = [&](Val Row, Val Column) {
    C.store(C.load(Turned.Start.at(Column, Turned.RowStride).at(Row)),
            Sum.at(Row, N).at(Column));
  };
  if (!T->warp()) {
    C.loop(C.i64(0), C.i64(K), [&](Val Row) {
      C.loop(C.i64(0), C.i64(N), [&](Val Column) { Move(Row, Column); });
    });
    return;
  }
  T->synchronizeBlock();
  Val Thread = T->warp()->lane() +
               C.convert(T->taskInBlock(), C.builder().getI32Type()) * WarpSize;
  C.loop(Thread, C.i32(K * N), C.i32(T->tasksInBlock() * WarpSize),
         [&](Val At) { Move(At / N, At % N); });
}

/// A lane holds some rows of the sum, across all of its task's columns.
void OuterSum::storeColumns(Val Slice) {
  Code &C = T->code();
  int64_t K = shapeOf(Op)[1], N = shapeOf(Op)[2], Columns = N / Slices;
  int64_t Run = std::gcd(std::gcd(Columns, Sum.Alignment), 4);
  Layout L = T->layoutFor(K);
  for (int32_t R = 0; R < L.registers(); ++R) {
    Elements Own = L.elementsOf(R);
    llvm::replace(Own, Unused, static_cast<int32_t>(K));
    Val Row = T->numbers(Own);
    C.when(Row < K, [&] {
      for (int64_t First = 0; First < Columns; First += Run)
        C.store(
            C.pack(llvm::map_to_vector(
                llvm::seq(First, First + Run),
                [&](int64_t I) { return Held[I * L.registers() + R].get(); })),
            Sum.at(Row, N).at(Slice, Columns) + First);
    });
  }
}

void OuterSum::finish() {
  if (scratchBytes())
    turnBack();
  if (!HeldRegisters)
    return;
  if (Sparse) {
    inOwnSlice([&](Val Slice) { storeColumns(Slice); });
    return;
  }
  inOwnSlice([&](Val Slice) {
    forParts(Slice, [&](const Multiplication &M, Val) {
      if (isInPatches())
        return storeFromBlock(*T, M);
      if (usesTensorCores())
        return T->warp()->storeFragments(M);
      int64_t Across = M.Held.size() / M.KnownRows;
      for (int64_t Row = 0; Row < M.KnownRows; ++Row)
        T->storeRow(M.Out.Start + Row * M.Columns, M.Columns,
                    [&](int32_t R) { return M.Held[Row * Across + R].get(); });
    });
  });
}
