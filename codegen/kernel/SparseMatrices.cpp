#include "codegen/kernel/SparseMatrices.h"

#include "codegen/kernel/Matrices.h"

using namespace gnnc;
using namespace gnnc::codegen;

using Visitor = llvm::function_ref<void(Val Row, Val Column, Val Number)>;

/// Takes `Together` bits in each pass, while so many are left.
static void forSetBits(Code &C, Val Found, llvm::function_ref<void(Val)> Body,
                       int64_t Together = 1) {
  Variable Left = C.variable(Found);
  auto Take = [&](Val Passes, int64_t Each) {
    C.rolledLoop(C.constant(Found.type(), 0), Passes, [&](Val) {
      for (int64_t I = 0; I < Each; ++I) {
        Val Bits = Left.get();
        Left.set(Bits & (Bits - 1));
        Body(C.math(MathFn::TrailingZeros, Bits));
      }
    });
  };
  Val Count = C.math(MathFn::SetBits, Found);
  Take(Count / Together, Together);
  if (Together > 1)
    Take(Count % Together, 1);
}

/// Each lane looks at one number, so narrow rows share a vote.
static void forNonZerosByVote(Target &T, const Matrix &M, Val Rows,
                              int64_t Columns, Visitor Body) {
  Code &C = T.code();
  Warp &W = *T.warp();
  Val Count = C.convert(Rows, C.builder().getI32Type()) * Columns;
  C.rolledLoop(C.i32(0), Count, C.i32(T.lanes()), [&](Val First) {
    Val Own = C.min(First + W.lane(), Count - 1);
    Val Number =
        C.load(M.Start.at(Own / Columns * M.RowStride + Own % Columns));
    auto Visit = [&](Val Lane) {
      Val At = First + Lane;
      Body(At / Columns, At % Columns, W.fromLane(Number, Lane));
    };
    // An edge of a short row wins often, and each win waits for a load.
    forSetBits(C, W.ballot(differs(Number, 0) & (First + W.lane() < Count)),
               Visit, T.tuning().ProductUnroll);
  });
}

/// Calls `Body` for each nonzero of a matrix, in order.
static void forNonZeros(Target &T, const Matrix &M, Val Rows, int64_t Columns,
                        Visitor Body) {
  if (T.warp()) {
    forNonZerosByVote(T, M, Rows, Columns, Body);
    return;
  }
  constexpr int64_t WordBits = 64;
  Code &C = T.code();
  C.loop(C.i64(0), Rows, [&](Val Row) {
    forBlocks(C, Columns, WordBits, [&](Val Word, int64_t Unit, int64_t Count) {
      Pointer Start = M.Start.at(Row, M.RowStride).at(Word, Unit);
      Val Found = C.i64(0);
      for (int64_t At = 0; At < Count; At += T.lanes())
        Found = Found | C.bitsOf(differs(C.load(Start + At, T.lanes()), 0))
                            << At;
      if (Count < WordBits)
        Found = Found << (WordBits - Count) >> (WordBits - Count);
      forSetBits(C, Found, [&](Val Bit) {
        Body(Row, Word * Unit + Bit, T.spread(C.load(Start.at(Bit))));
      });
    });
  });
}

void codegen::multiplySparseLhs(Target &T, const Multiplication &M) {
  Code &C = T.code();
  int64_t Most = llvm::bit_floor<uint32_t>(T.tuning().Accumulators) * T.lanes();
  forBlocks(C, M.Columns, Most, [&](Val Block, int64_t Unit, int64_t Size) {
    Layout L = T.layoutFor(Size);
    C.loop(C.i64(0), M.Rows, [&](Val Row) {
      auto Sums = llvm::map_to_vector(llvm::seq(L.registers()), [&](int32_t) {
        return C.variable(T.spread(C.f32(0)));
      });
      auto Add = [&](Val, Val K, Val Factor) {
        Pointer Line = M.Rhs.Start.at(K, M.Rhs.RowStride).at(Block, Unit);
        LoadCache Loads;
        for (auto [R, Sum] : llvm::enumerate(Sums))
          Sum.set(Sum.get() + Factor * T.load(Line, L.elementsOf(R), Loads));
      };
      forNonZeros(T, {M.Lhs.Start.at(Row, M.Lhs.RowStride), M.KnownDepth},
                  C.i64(1), M.KnownDepth, Add);
      T.storeRow(M.Out.Start.at(Row, M.Out.RowStride).at(Block, Unit), Size,
                 [&](int32_t R) { return Sums[R].get(); });
    });
  });
}

void codegen::addSparseOuterProducts(Target &T, const Matrix &Out,
                                     const Matrix &Sparse, int64_t Columns,
                                     const Matrix &Dense, Val Rows) {
  int64_t Width = Dense.RowStride;
  forNonZeros(T, Sparse, Rows, Columns, [&](Val Row, Val K, Val Factor) {
    addInto(T, Out.Start.at(K, Out.RowStride), Dense.Start.at(Row, Width),
            Width, Factor);
  });
}

/// A register cannot be picked by a number, so each column has code of its own.
/// First each lane finds the nonzeros of one column.
void codegen::addSparseOuterProducts(Target &T, llvm::ArrayRef<Variable> Out,
                                     const Matrix &Sparse, int64_t Columns,
                                     const Matrix &Dense, Val Rows) {
  Code &C = T.code();
  Warp &W = *T.warp();
  Layout L = T.layoutFor(Dense.RowStride);
  Rows = C.convert(Rows, C.builder().getI32Type());
  for (int32_t First = 0; First < Columns; First += T.lanes()) {
    Pointer Own = Sparse.Start.at(C.min(W.lane() + First, C.i32(Columns - 1)));
    Variable Found = C.variable(C.i32(0));
    forRowsInFlight(T, Rows, 1, [&](Val Row) {
      Val Number = C.load(Own.at(Row, Sparse.RowStride));
      return [&, Row, Number](Val) {
        Found.set(Found.get() |
                  C.select(differs(Number, 0), 1 << Row, C.i32(0)));
      };
    });
    Val Used = W.ballot(differs(Found.get(), 0));
    for (int32_t Lane = 0; Lane < T.lanes() && First + Lane < Columns; ++Lane) {
      auto Sums =
          Out.slice(size_t{1} * (First + Lane) * L.registers(), L.registers());
      auto Add = [&](Val Row) {
        Val Factor =
            C.load(Sparse.Start.at(Row, Sparse.RowStride) + (First + Lane));
        Pointer Line = Dense.Start.at(Row, Dense.RowStride);
        LoadCache Loads;
        for (auto [R, Sum] : llvm::enumerate(Sums))
          Sum.set(Sum.get() + Factor * T.load(Line, L.elementsOf(R), Loads));
      };
      C.when(differs((Used >> Lane) & 1, 0),
             [&] { forSetBits(C, W.fromLane(Found.get(), C.i32(Lane)), Add); });
    }
  }
}
