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
        TileRows(
            std::clamp<int64_t>(TileElements / std::max(K, N) / RowUnit, 1, 4) *
            RowUnit) {}

  CompiledKernel run() {
    SetAttr Set = F.kernel().getDomainAttr();
    int64_t Factor = shapeOf(Op->getOperand(0))[0];
    bool Sums = llvm::isa<OuterSumOp>(Op);
    // A multiply-add in a register block is several times cheaper than an
    // element that is loaded and stored.
    int64_t Work = std::min(K * N / 4 + K + N, T.tuning().TaskWork / TileRows);
    F.planTasks(Factor, Sums ? K * N / 4 + K + N : Work,
                Sums ? K * N * sizeof(float) : 0);
    std::tie(Begin, End) = F.rangeOf(F.rowCount(Set) * Factor, RowUnit);
    if (Sums)
      sumOuterProducts();
    else
      multiply();
    return F.finish();
  }

private:
  /// Every height of register block divides this.
  static constexpr int64_t RowUnit = 24;
  static constexpr int64_t TileElements = 32 << 10;
  static constexpr int64_t MostCopiedBytes = 1 << 20;
  /// A smaller right side stays in the first cache as it is.
  static constexpr int64_t MostUnpacked = 64 * 96;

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

  /// Rows of an operand in f32. The inner loop reads each number many times, so
  /// 16-bit rows are widened first, once.
  Matrix tileOf(unsigned Index, int64_t Width, Val First, Val Count) {
    Pointer Rows = operand(Index).at(First, Width);
    int64_t Bytes = TileRows * Width * sizeof(float);
    if (Rows.Element.isF32() || Bytes > MostCopiedBytes)
      return {Rows, Width};
    Pointer Copy = scratchFloats(Bytes);
    C.loop(C.i64(0), Count, [&](Val Row) {
      copy(T, Copy.at(Row, Width), Rows.at(Row, Width), Width);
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
  /// a little with each block. `Elements` is the size of a full tile's result.
  void multiplyAndFetch(Multiplication M, int64_t Elements, Val First,
                        const Pointer &Other) {
    for (auto [Rows, Width] : {std::pair(operand(0), K), std::pair(Other, N)})
      if (K * N > MostUnpacked)
        M.Fetches.push_back(fetchOf(Rows.at(First + TileRows, Width), TileRows * Width, Elements));
    emitMultiplication(T, M);
  }

  void multiply() {
    forTiles(TileRows, [&](Val First, Val Count) {
      multiplyAndFetch({.Out = {F.output(Result).at(First, N), N},
                        .Lhs = tileOf(0, K, First, Count),
                        .Rhs = {operand(1), N},
                        .Rows = Count,
                        .Depth = C.i64(K),
                        .Columns = N,
                        .KnownDepth = K,
                        .Panel = panelFor(K)},
                       TileRows * N, First, F.output(Result));
    });
  }

  void sumOuterProducts() {
    Pointer Sum = F.partialSum(Result), Panel = panelFor(TileRows);
    clear(T, Sum, K * N);
    forTiles(TileRows, [&](Val First, Val Count) {
      multiplyAndFetch({.Out = {Sum, N},
                        .Lhs = tileOf(0, K, First, Count).transposed(),
                        .Rhs = Panel.Address
                                   ? Matrix{operand(1).at(First, N), N}
                                   : tileOf(1, N, First, Count),
                        .Rows = C.i64(K),
                        .Depth = Count,
                        .Columns = N,
                        .Accumulate = true,
                        .KnownRows = K,
                        .Panel = Panel},
                       K * N, First, operand(1));
    });
    // An infinity or NaN on the left spoils a whole row of the sum, so testing
    // its first element finds it, at no cost to the loop above.
    C.loop(C.i64(0), C.i64(K), [&](Val Row) {
      Val Seen = C.load(Sum.at(Row, N));
      C.when(differs(emitFunction(T, Fn::Finite, Seen), Seen),
             [&] { sumAgainWithCare(Sum.at(Row, N), Row); });
    });
  }

  void sumAgainWithCare(const Pointer &Line, Val Row) {
    C.loop(C.i64(0), C.i64(N), [&](Val Column) {
      Variable Sum = C.variable(C.f32(0));
      C.loop(Begin, End, [&](Val I) {
        Val Left = T.widen(C.load(operand(0).at(I, K).at(Row)));
        Val Right = T.widen(C.load(operand(1).at(I, N).at(Column)));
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
