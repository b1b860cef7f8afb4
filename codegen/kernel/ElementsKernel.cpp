// A task loops over runs of the result's elements, and computes each from what
// is in memory. This serves weights, and rows that are too wide for registers.

#include "codegen/kernel/Kernels.h"
#include "codegen/kernel/Matrices.h"
#include "codegen/kernel/RunValues.h"
#include "passes/support/Cost.h"
#include "passes/support/Rewriting.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

namespace {

class ElementsKernel {
public:
  explicit ElementsKernel(const KernelRequest &Request)
      : F(Request.frame()), C(F.code()), T(F.target()), Values(F),
        Result(F.results().front()), Width(widthOf(Result)),
        Rows(F.rowCount(F.kernel().getDomainAttr())) {}

  CompiledKernel run() {
    if (auto Total = Result.getDefiningOp<TotalOp>())
      T.warp() ? totalOnGpu(Total) : totalOnCpu(Total);
    else if (T.warp())
      takeElements();
    else if (int64_t Line = transposedLine(); Line > 4 * T.lanes())
      takeBands(Line);
    else
      takeSegments();
    return F.finish();
  }

private:
  /// The element operations for each element of the result.
  int64_t work() {
    double Work = 1;
    for (Operation &Op : F.kernel().getBody()->without_terminator())
      Work += priceOf(&Op) * (isOnEdges(Result) || !costOf(&Op).Rows ||
                                      !costOf(&Op).Rows.isEdges()
                                  ? 1
                                  : AssumedDegree);
    return static_cast<int64_t>(Work / price::Step) / Width + 1;
  }

  /// As many as the shortest axis along which some operand is evenly spaced.
  int64_t lanes() {
    if (termsAcrossLanes(withoutReshapes(Result).getDefiningOp()))
      return 1;
    int64_t Shortest = Width;
    auto Meet = [&](const Indexing &Into) {
      if (int64_t Span = Into.along(1).Span)
        Shortest = std::min(Shortest, Span);
    };
    for (Operation &Op : F.kernel().getBody()->without_terminator()) {
      if (llvm::isa<TransposeOp, BroadcastOp, SliceOp>(Op))
        Meet(Indexing::ofView(&Op));
      else if (auto Contract = llvm::dyn_cast<ContractOp>(Op))
        llvm::for_each(ContractIndexing(Contract).ForResult, Meet);
      else if (auto Apply = llvm::dyn_cast<ApplyOp>(Op))
        for (Value Input : Apply.getInputs())
          Meet(Indexing::broadcast(shapeOf(Apply), shapeOf(Input)));
    }
    return Run::lanesFor(T, Shortest);
  }

  /// The length of the last axis, if the result is transposed. Otherwise 0.
  int64_t transposedLine() {
    for (TransposeOp Op : F.kernel().getOps<TransposeOp>())
      if (widthOf(Op) == Width)
        return shapeOf(Op).back();
    return 0;
  }

  void store(Val Row, const Run &At, Val Writes = {}) {
    RunValues::Nested InLoop(Values);
    auto Made = llvm::map_to_vector(
        F.results(), [&](Value V) { return Values.get(V, Row, At); });
    C.when(Writes, [&] {
      for (auto [V, X] : llvm::zip(F.results(), Made))
        At.store(T, X, F.output(V).at(Row, Width));
    });
  }

  /// Cuts each row into parts of `Size` elements, and shares those out.
  void forParts(int64_t Size, llvm::function_ref<void(Val, Val, Val)> Body) {
    int64_t Parts = llvm::divideCeil(Width, Size);
    F.planTasks(Parts, Size * work(), 0);
    F.forShareOf(Rows * Parts, [&](Val Index) {
      Val Begin = Index % Parts * Size;
      Body(Index / Parts, Begin, C.min(Begin + Size, C.i64(Width)));
    });
  }

  void storeRuns(Val Row, Val Begin, Val End) {
    Run::forEach(C, Begin, End, lanes(),
                 [&](const Run &At) { store(Row, At); });
  }

  void takeSegments() {
    int64_t Size = llvm::alignTo(T.tuning().TaskWork / work() + 1, lanes());
    forParts(std::min(Size, Width),
             [&](Val Row, Val Begin, Val End) { storeRuns(Row, Begin, End); });
  }

  /// A band of a transposed result reads whole cache lines, a few at a time.
  void takeBands(int64_t Line) {
    constexpr int64_t Height = 16;
    int64_t Across = lanes();
    forParts(Height * Line, [&](Val Row, Val Begin, Val End) {
      C.loop(C.i64(0), C.i64(Line), C.i64(Across), [&](Val Column) {
        Val Count = C.min(Line - Column, C.i64(Across));
        C.loop(Begin + Column, End, C.i64(Line),
               [&](Val First) { storeRuns(Row, First, First + Count); });
      });
    });
  }

  /// Orders a transposed result by squares, so that neighbouring threads read
  /// whole sectors as well as write them.
  Val inSquares(Val Index) {
    constexpr int64_t Side = 8;
    int64_t Columns = transposedLine(), Band = Side * Columns;
    if (!Columns || Columns % Side || Width % Band)
      return Index;
    Val Within = Index % Band;
    return Index - Within + Within / Side % Side * Columns +
           Within / (Side * Side) * Side + Within % Side;
  }

  void takeElements() {
    F.planTasks(Width, 1, 0);
    F.forShareOf(Rows * Width, [&](Val Index) {
      Index = inSquares(Index);
      store(Index / Width, {Index % Width},
            T.lanes() > 1 ? equal(T.warp()->lane(), 0) : Val());
    });
  }

  void totalOnCpu(TotalOp Op) {
    F.planTasks(1, Width * work(), Width * sizeof(float));
    Pointer Sum = F.partialSum(Result);
    clear(T, Sum, Width);
    F.forShareOf(Rows, [&](Val Row) {
      Run::forEach(C, C.i64(0), C.i64(Width), lanes(), [&](const Run &At) {
        RunValues::Nested InLoop(Values);
        Val Term = Values.get(Op.getInput(), Row, At);
        At.store(T, At.load(T, Sum) + Term, Sum);
      });
    });
  }

  /// A block has some rows, and its threads share the columns.
  void totalOnGpu(TotalOp Op) {
    constexpr int64_t LeastRows = 8;
    int64_t Threads = T.tasksInBlock();
    F.planTasks(Threads / LeastRows, 1, Width * sizeof(float));
    auto StartOf = [&](Val Block) {
      return Rows * Block / (F.tasks() / Threads);
    };
    Val Begin = StartOf(T.block()), End = StartOf(T.block() + 1);
    C.rolledLoop(T.taskInBlock(), C.i64(Width), C.i64(Threads),
                 [&](Val Column) {
                   Val Sum = Values.accumulate(
                       Reducer::Sum, {Column}, Begin, End, [&](Val Row) {
                         return Values.get(Op.getInput(), Row, {Column});
                       });
                   C.store(Sum, F.partialSum(Result).at(Column));
                 });
  }

  Frame F;
  Code &C;
  Target &T;
  RunValues Values;
  Value Result;
  int64_t Width;
  Val Rows;
};

} // namespace

CompiledKernel codegen::emitElementsKernel(const KernelRequest &Request) {
  return ElementsKernel(Request).run();
}
