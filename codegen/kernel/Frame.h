// One kernel's function: its parameters, its tasks, and how to launch it.

#ifndef GNNC_CODEGEN_KERNEL_FRAME_H
#define GNNC_CODEGEN_KERNEL_FRAME_H

#include "codegen/kernel/Strips.h"
#include "codegen/plan/PlanTables.h"
#include "codegen/target/Target.h"

namespace gnnc::codegen {

/// A buffer that a kernel takes: one of its op's operands or results, or else
/// one of its own.
struct Argument {
  int Operand = plan::None, Result = plan::None;
  plan::Buffer Own;
  /// `Own` has a row for each block, and their sum is this result.
  int SumsInto = plan::None;
};

struct CompiledKernel {
  /// All but its buffers and places.
  plan::Step Launch;
  std::vector<Argument> Arguments;
};

/// Whether a kernel's operand is computed by its function and not returned. The
/// engine then owns its memory, and pads it.
bool isWorkingMemory(mlir::Value Operand);

/// Enough blocks to fill a large card. A kernel with no walk has no more if
/// each adds a row to partial sums.
inline constexpr int64_t MostSummingBlocks = 1056;

/// Whether the kernel itself adds up its blocks' shares of this total. A GPU's
/// does, to save a launch, if the total cannot wait for the step's end.
bool isSummedAtOnce(mlir::OpResult Total);

/// Parameters are added as the kernel's code asks for them.
class Frame {
public:
  Frame(mlir::ModuleOp Module, mlir::ModuleOp Routines, llvm::StringRef Name,
        gnn::KernelOp Kernel, const Machine &M, PlanTables &Tables);

  Code &code() { return C; }
  Target &target() { return *T; }
  gnn::KernelOp kernel() const { return Kernel; }
  gnn::ConfigAttr config() const { return kernel().getConfigAttr(); }
  /// The values that the kernel stores.
  mlir::ValueRange results() const;

  /// The current strip of the first row of an argument of the kernel's body.
  Pointer input(mlir::Value Argument);
  /// The same, of the memory that a yielded value goes to.
  Pointer output(mlir::Value Yielded);
  /// This block's share of a yielded sum over all rows.
  Pointer partialSum(mlir::Value Yielded);
  /// The first block's.
  Pointer partialSums(mlir::Value Yielded);
  /// `Width` f32 for each piece of the walk's work list.
  Pointer pieces(int64_t Width);
  /// This block's own memory.
  Val scratch(int64_t Bytes);

  /// The i32 results of `Map`, in the order of a walk by `Order` if given.
  Pointer indices(gnn::MapAttr Map, gnn::MapAttr Order = {});
  Pointer offsets(gnn::MapAttr Map);
  /// The i32 of the header and the items.
  Pointer workList();
  Pointer randomKey();
  /// 1 for the null set.
  Val rowCount(gnn::SetAttr Set);
  /// The row that a loaded index leads to. Where it is -1, that is row 0.
  Val toRow(Val Index, gnn::MapAttr Map);

  /// The round of the work list that this launch does.
  Val round() { return C.max(Round, C.i64(0)); }
  /// Whether it was launched with GNNC_ALL_ROUNDS.
  Val takesAllRounds() const { return Round < 0; }
  Pointer counters() { return C.counters(Routines, T->memorySpace()); }
  Val tasks() { return T->tasks(Tasks); }

  /// Sizes the launch: `Scale` units of `Work` elements for each row of the
  /// domain, and with a walk for each edge. `PrivateBytes` is what each block
  /// needs in buffers for itself.
  void planTasks(int64_t Scale, int64_t Work, int64_t PrivateBytes);
  /// That many tasks, whatever the data.
  void planTasks(int64_t Count);
  /// Launches the later rounds too, with this many tasks for each item.
  /// `AtOnce` says that the kernel can do without.
  void planMerges(int64_t TasksForEach, bool AtOnce);

  /// Runs `Body` for each strip of the values that are `Width` wide, or once if
  /// that is 0.
  void forStrips(int64_t Width, llvm::function_ref<void()> Body);
  const Strip &strip() const { return Current; }
  /// This task's part of `Count` things, which is a multiple of `Unit` long.
  std::pair<Val, Val> rangeOf(Val Count, int64_t Unit = 1);
  /// Loops over this task's share of `Count` things.
  void forShareOf(Val Count, llvm::function_ref<void(Val)> Body);

  CompiledKernel finish();

private:
  Pointer add(Argument New, mlir::Type Element, bool Written);
  Pointer structure(plan::BufferKind Kind, gnn::SetAttr Set, gnn::MapAttr Map,
                    gnn::MapAttr Order, mlir::Type Element);
  Pointer forEachBlock(llvm::StringRef Name, int64_t Width,
                       int SumsInto = plan::None);
  int resultNumber(mlir::Value Yielded) const;
  void limitCpuTasks(plan::Extent &Count, int64_t Work, int64_t PrivateBytes);
  void limitCudaTasks(plan::Extent &Count, int64_t PrivateBytes);

  gnn::KernelOp Kernel;
  PlanTables &Tables;
  mlir::ModuleOp Routines;
  Code C;
  Val Tasks, Round;
  /// In the plan: the walk's list, and the extent that counts blocks.
  int List = plan::None, Blocks = plan::None;
  std::unique_ptr<Target> T;
  CompiledKernel Compiled;
  Strip Current;
  llvm::DenseMap<mlir::Value, Pointer> Inputs, Outputs, Partials;
  std::map<std::tuple<plan::BufferKind, SetId, MapId, MapId>, Pointer>
      Structures;
};

} // namespace gnnc::codegen

#endif
