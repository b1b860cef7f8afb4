// A plain product on the CPU, or its weight's gradient. Sizes are known, so the
// register blocks are cut to fit, and tasks run on the runtime's own threads.

#include "codegen/kernel/Arithmetic.h"
#include "codegen/kernel/Kernels.h"
#include "codegen/kernel/Matrices.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

namespace {

class DenseKernel {
public:
  explicit DenseKernel(const KernelRequest &Request)
      : F(Request.frame()), C(F.code()), T(F.target()),
        Op(F.results().front().getDefiningOp()), Result(Op->getResult(0)),
        K(shapeOf(Op->getOperand(0))[2]), N(shapeOf(Result)[2]),
        TileRows(chooseTileRows()) {}

  CompiledKernel run() {
    SetAttr Set = F.kernel().getDomainAttr();
    int64_t Factor = shapeOf(Op->getOperand(0))[0];
    bool Sums = llvm::isa<OuterSumOp>(Op);
    if (Sums && K * N >= LeastSharedOut) {
      Begin = C.i64(0);
      End = F.rowCount(Set) * Factor;
      sumSlabs();
      return F.finish();
    }
    // A multiply-add in a register block is several times cheaper than an
    // element that is loaded and stored.
    int64_t Work = std::min(K * N / 4 + K + N, T.tuning().TaskWork / TileRows);
    F.planTasks(Factor, Sums ? K * N / 4 + K + N : Work,
                Sums ? K * N * sizeof(float) : 0);
    std::tie(Begin, End) = F.rangeOf(F.rowCount(Set) * Factor, RowUnit);
    if (Sums)
      sumOuterProducts(F.partialSum(Result), C.i64(0), K, C.i64(0), N);
    else
      multiply();
    return F.finish();
  }

private:
  /// Every height of register block divides this.
  static constexpr int64_t RowUnit = 24;
  /// Tasks share out a sum of this many numbers, where each would otherwise
  /// have a copy that no cache holds.
  static constexpr int64_t LeastSharedOut = 1 << 18;
  static constexpr int64_t MostCopiedBytes = 1 << 20;
  /// A smaller right side stays in the first cache as it is.
  static constexpr int64_t MostUnpacked = 64 * 96;

  /// A tall tile uses each panel of the weight often. One that is widened first
  /// must fit in its copy.
  int64_t chooseTileRows() {
    constexpr int64_t MostWidened = 32 << 10;
    bool Widens = llvm::any_of(F.kernel().getInputs(), [](Value V) {
      return !typeOf(V).getElementType().isF32();
    });
    return RowUnit * (Widens ? std::clamp<int64_t>(
                                   MostWidened / std::max(K, N) / RowUnit, 1, 4)
                             : 4);
  }

  Pointer operand(unsigned Index) {
    return F.input(withoutReshapes(Op->getOperand(Index)));
  }

  Pointer scratchFloats(int64_t Bytes) {
    return {T.tileScratch(Bytes), C.builder().getF32Type(), T.lanes(), 0,
            /*Padded=*/true};
  }

  void forTiles(int64_t Rows, llvm::function_ref<void(Val, Val)> Body) {
    C.loop(Begin, End, C.i64(Rows),
           [&](Val First) { Body(First, C.min(End - First, C.i64(Rows))); });
  }

  /// `Width` columns of some rows, in f32. The inner loop reads each number
  /// many times, so 16-bit rows are widened first, once.
  Matrix tileOf(const Matrix &All, int64_t Width, Val First, Val Count) {
    Pointer Rows = All.Start.at(First, All.RowStride);
    int64_t Bytes = TileRows * Width * sizeof(float);
    if (Rows.Element.isF32() || Bytes > MostCopiedBytes)
      return {Rows, All.RowStride};
    Pointer Copy = scratchFloats(Bytes);
    C.loop(C.i64(0), Count, [&](Val Row) {
      copy(T, Copy.at(Row, Width), Rows.at(Row, All.RowStride), Width);
    });
    return {Copy, Width};
  }

  /// Memory for a block of columns of a right side with `Depth` rows, if that
  /// pays.
  Pointer panelFor(int64_t Depth) {
    int64_t Bytes = Depth * panelWidth(T) * sizeof(float);
    if (Depth * N <= MostUnpacked || N <= panelWidth(T) ||
        Bytes > MostCopiedBytes)
      return {};
    return scratchFloats(Bytes);
  }

  /// Multiplies, and meanwhile fetches the next tile of `Left` and of `Other`,
  /// a little with each block. `Elements` is the size of a full tile's result,
  /// or 0 to fetch nothing.
  void multiplyAndFetch(Multiplication M, int64_t Elements, Val First,
                        const Pointer &Other) {
    for (auto [Rows, Width] : {std::pair(operand(0), K), std::pair(Other, N)})
      if (K * N > MostUnpacked && Elements)
        M.Fetches.push_back(fetchOf(Rows.at(First + TileRows, Width),
                                    TileRows * Width, Elements));
    emitMultiplication(T, M);
  }

  void multiply() {
    forTiles(TileRows, [&](Val First, Val Count) {
      multiplyAndFetch({.Out = {F.output(Result).at(First, N), N},
                        .Lhs = tileOf({operand(0), K}, K, First, Count),
                        .Rhs = {operand(1), N},
                        .Rows = Count,
                        .Depth = C.i64(K),
                        .Columns = N,
                        .KnownDepth = K,
                        .Panel = panelFor(K)},
                       TileRows * N, First, F.output(Result));
    });
  }

  /// Each task has a slab of the result, for all rows.
  void sumSlabs() {
    constexpr int64_t Height = 384;
    int64_t Width = 2 * panelWidth(T), Across = llvm::divideCeil(N, Width);
    int64_t Slabs = llvm::divideCeil(K, Height) * Across;
    F.planTasks(Slabs);
    // The last slab along an axis may be smaller.
    auto ForSize = [&](Val Start, int64_t Whole, int64_t Usual, auto Body) {
      if (Whole < Usual || Whole % Usual == 0)
        return Body(std::min(Whole, Usual));
      C.when(
          Start + Usual <= Whole, [&] { Body(Usual); },
          [&] { Body(Whole % Usual); });
    };
    F.forShareOf(C.i64(Slabs), [&](Val Slab) {
      Val Row = Slab / Across * Height, Column = Slab % Across * Width;
      ForSize(Row, K, Height, [&](int64_t Rows) {
        ForSize(Column, N, Width, [&](int64_t Columns) {
          sumOuterProducts(F.output(Result), Row, Rows, Column, Columns);
        });
      });
    });
  }

  /// For some rows and columns of the sum.
  void sumOuterProducts(Pointer Sum, Val Row, int64_t Rows, Val Column,
                        int64_t Columns) {
    Sum = Sum.at(Row, N).at(Column);
    Matrix Left{operand(0).at(Row), K}, Right{operand(1).at(Column), N};
    Pointer Panel = panelFor(TileRows);
    C.loop(C.i64(0), C.i64(Rows),
           [&](Val I) { clear(T, Sum.at(I, N), Columns); });
    forTiles(TileRows, [&](Val First, Val Count) {
      multiplyAndFetch({.Out = {Sum, N},
                        .Lhs = tileOf(Left, Rows, First, Count).transposed(),
                        .Rhs = Panel.Address
                                   ? Matrix{Right.Start.at(First, N), N}
                                   : tileOf(Right, Columns, First, Count),
                        .Rows = C.i64(Rows),
                        .Depth = Count,
                        .Columns = Columns,
                        .Accumulate = true,
                        .KnownRows = Rows,
                        .Panel = Panel},
                       Rows * Columns == K * N ? K * N : 0, First, operand(1));
    });
    // An infinity or NaN on the left spoils a whole row of the sum, so testing
    // its first element finds it, at no cost to the loop above.
    C.loop(C.i64(0), C.i64(Rows), [&](Val I) {
      Val Seen = C.load(Sum.at(I, N));
      C.when(differs(emitFunction(T, Fn::Finite, Seen), Seen), [&] {
        sumAgainWithCare(Sum.at(I, N), Left.Start.at(I), Right.Start, Columns);
      });
    });
  }

  void sumAgainWithCare(const Pointer &Line, const Pointer &Lhs,
                        const Pointer &Rhs, int64_t Columns) {
    C.loop(C.i64(0), C.i64(Columns), [&](Val Column) {
      Variable Sum = C.variable(C.f32(0));
      C.loop(Begin, End, [&](Val I) {
        Val Left = T.widen(C.load(Lhs.at(I, K)));
        Val Right = T.widen(C.load(Rhs.at(I, N).at(Column)));
        Sum.set(Sum.get() + emitFunction(T, Fn::Finite, Left) * Right);
      });
      C.store(Sum.get(), Line.at(Column));
    });
  }

  Frame F;
  Code &C;
  Target &T;
  Operation *Op;
  Value Result;
  int64_t K, N, TileRows;
  Val Begin, End;
};

} // namespace

CompiledKernel codegen::emitDenseKernel(const KernelRequest &Request) {
  return DenseKernel(Request).run();
}
