#include "codegen/kernel/BlockTotals.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace gnnc::gnn;

/// A thread has this many rows of a column in flight.
static constexpr int64_t GroupSize = 48, InFlight = 24;

/// The sum of `Count` numbers that are `Stride` apart.
static Val sumColumn(Code &C, const Pointer &First, Val Stride, Val Count) {
  Variable Sum = C.variable(C.f32(0));
  C.rolledLoop(C.i32(0), Count, C.i32(InFlight), [&](Val Row) {
    auto Terms = llvm::map_to_vector(llvm::seq(InFlight), [&](int64_t I) {
      return C.load(First.at(C.min(Row + I, Count - 1) * Stride));
    });
    for (auto [I, Term] : llvm::enumerate(Terms))
      Sum.set(Sum.get() + C.select(Row + I < Count, Term, C.f32(0)));
  });
  return Sum.get();
}

void codegen::sumTotalsOfBlocks(Frame &F) {
  auto Totals =
      llvm::filter_to_vector(F.kernel()->getResults(), isSummedAtOnce);
  if (Totals.empty())
    return;
  Code &C = F.code();
  Target &T = F.target();
  auto ToI32 = [&](Val X) { return C.convert(X, C.builder().getI32Type()); };
  Val Blocks = ToI32(F.tasks() / T.tasksInBlock()), Own = ToI32(T.block());
  Val Thread = ToI32(T.taskInBlock()) * T.lanes() + T.warp()->lane();
  // The first counter is for the group of all groups.
  static_assert(GroupSize * GroupSize >= MostSummingBlocks);
  Pointer Counters = F.counters();
  Variable Apart = C.variable(C.i32(1));
  C.repeat([&] {
    Val Step = Apart.get(), Span = Step * GroupSize, Group = Own / Span;
    Val First = Group * Span, IsTop = Span >= Blocks;
    Val Members = (C.min(Blocks - First, Span) + Step - 1) / Step;
    Val IsLast = T.warp()->blockArrivesLast(
        Counters.at(C.select(IsTop, C.i32(0), Group + 1)), Members);
    C.when(IsLast, [&] {
      // Each total starts at the thread after the last one's.
      int64_t Threads = T.tasksInBlock() * T.lanes(), Taken = 0;
      for (mlir::OpResult Result : Totals) {
        Value V = yielded(Result);
        Pointer Rows = F.partialSums(V).at(First, widthOf(V)), To = F.output(V);
        To.Address = C.select(IsTop, To.Address, Rows.Address);
        C.rolledLoop(
            (Thread + (Threads - Taken % Threads)) % Threads, C.i32(widthOf(V)),
            C.i32(Threads), [&](Val Column) {
              C.store(sumColumn(C, Rows.at(Column), Step * widthOf(V), Members),
                      To.at(Column));
            });
        Taken += llvm::alignTo(widthOf(V), WarpSize);
      }
    });
    Apart.set(Span);
    return IsLast & (Span < Blocks);
  });
}
