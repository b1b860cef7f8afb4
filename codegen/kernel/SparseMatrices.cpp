#include "codegen/kernel/SparseMatrices.h"

#include "codegen/kernel/Matrices.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

static bool isMostlyZeroWithin(Value V, int Depth) {
  V = withoutReshapes(V);
  if (V.getDefiningOp<WonOp>() || splatOf(V) == 0.0)
    return true;
  auto Apply = V.getDefiningOp<ApplyOp>();
  if (!Apply || Depth == 0)
    return false;
  auto Is = [&](unsigned Side) {
    return isMostlyZeroWithin(Apply.getOperand(Side), Depth - 1);
  };
  switch (Apply.getFn()) {
  case Fn::Neg:
  case Fn::Chain:
    return Is(0);
  case Fn::Mul:
    return Is(0) || Is(1);
  case Fn::Add:
    return Is(0) && Is(1);
  case Fn::Where:
    return Is(2) && (Is(0) || Is(1));
  default:
    return false;
  }
}

bool codegen::isMostlyZero(Value V) {
  constexpr int DeepestSearch = 5;
  return isMostlyZeroWithin(V, DeepestSearch);
}

/// Calls `Body(Position, Number)` for each nonzero of a row, in order.
static void forNonZeros(Target &T, const Pointer &Row, int64_t Size,
                        llvm::function_ref<void(Val, Val)> Body) {
  constexpr int64_t WordBits = 64;
  Code &C = T.code();
  forBlocks(C, Size, WordBits, [&](Val Word, int64_t Unit, int64_t Count) {
    Pointer Start = Row.at(Word, Unit);
    Val Found = C.i64(0);
    for (int64_t At = 0; At < Count; At += T.lanes())
      Found = Found | C.bitsOf(differs(C.load(Start + At, T.lanes()), 0)) << At;
    if (Count < WordBits)
      Found = Found << (WordBits - Count) >> (WordBits - Count);
    Variable Left = C.variable(Found);
    C.loop(C.i64(0), C.math(MathFn::SetBits, Found), [&](Val) {
      Val Bits = Left.get(), Bit = C.math(MathFn::TrailingZeros, Bits);
      Left.set(Bits & (Bits - 1));
      Body(Word * Unit + Bit, T.spread(C.load(Start.at(Bit))));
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
      auto Add = [&](Val K, Val Factor) {
        Pointer Line = M.Rhs.Start.at(K, M.Rhs.RowStride).at(Block, Unit);
        LoadCache Loads;
        for (auto [R, Sum] : llvm::enumerate(Sums))
          Sum.set(Sum.get() + Factor * T.load(Line, L.elementsOf(R), Loads));
      };
      forNonZeros(T, M.Lhs.Start.at(Row, M.Lhs.RowStride), M.KnownDepth, Add);
      T.storeRow(M.Out.Start.at(Row, M.Out.RowStride).at(Block, Unit), Size,
                 [&](int32_t R) { return Sums[R].get(); });
    });
  });
}

void codegen::addSparseOuterProducts(Target &T, const Pointer &Out,
                                     const Matrix &Sparse, const Matrix &Dense,
                                     Val Rows) {
  int64_t Width = Dense.RowStride;
  T.code().loop(T.code().i64(0), Rows, [&](Val Row) {
    forNonZeros(T, Sparse.Start.at(Row, Sparse.RowStride), Sparse.RowStride,
                [&](Val K, Val Factor) {
                  addInto(T, Out.at(K, Width), Dense.Start.at(Row, Width),
                          Width, Factor);
                });
  });
}
