// All that differs between a CPU thread with SIMD lanes and a CUDA sub-warp.

#ifndef GNNC_CODEGEN_TARGET_TARGET_H
#define GNNC_CODEGEN_TARGET_TARGET_H

#include "codegen/target/Code.h"
#include "codegen/target/Layout.h"

#include <map>
#include <memory>

namespace gnnc::codegen {

struct Machine {
  bool Cuda = false;
  /// For the CPU: f32 lanes in a vector, and whether it rounds to bf16 itself.
  int32_t VectorLanes = 8;
  bool HasBf16 = false;
  /// For CUDA: the TF32 products that stand for one of a block's products.
  /// Three are as accurate as f32, and one as 16 bits.
  int TensorPasses = 3;
};

/// The largest scratch memory that a CPU task takes from its stack.
inline constexpr int64_t MostOnStack = 1 << 20;

/// On the CPU, scratch memory has room for the widest vector after its end.
inline constexpr int64_t ScratchPadding = 64;

inline constexpr int32_t WarpSize = 32;
/// Tensor cores multiply squares of this size.
inline constexpr int64_t FragmentSide = 16;
/// Every card gives a block this much shared memory without being asked.
inline constexpr int64_t SharedBytes = 48 << 10;
/// The part of it that Warp::sumOverBlock may take.
inline constexpr int64_t BlockSumBytes = 2 << 10;

/// The part of a kernel's configuration that a target needs.
struct TaskThreads {
  int32_t Lanes = 1, Run = 1;
  /// The threads of a CUDA block, or 0 if the code must serve any number.
  int32_t FixedThreads = 0;
  bool SumsOverBlock = false;
};

/// What suits a target, whatever the kernel.
struct Tuning {
  /// The elements that a task should work through, and the most tasks.
  int64_t TaskWork, MostTasks;
  /// The registers that a product accumulates in, and the most along a row.
  int32_t Accumulators, AccumulatorsAcross;
  /// The steps of a product's inner loop that are written out together.
  int32_t ProductUnroll;
  /// How many edges ahead to prefetch, or 0.
  int32_t Lookahead;
};

/// `Near` gives one of the two nearest numbers, with no bias, in half the
/// instructions of `Nearest`. `Cut` makes no infinity of a large number.
enum class Tf32Rounding : uint8_t { Nearest, Near, Cut };

/// Loads that later ones in the same block may share.
using LoadCache = std::map<std::pair<void *, Elements>, Val>;

/// Element (i, j) is at `Start + i * RowStride + j * ColumnStride`.
struct Matrix {
  Pointer Start;
  int64_t RowStride, ColumnStride = 1;

  Matrix transposed() const { return {Start, ColumnStride, RowStride}; }
};

/// `Out[Rows, Columns]` becomes, or is increased by, `Lhs[Rows, Depth]` times
/// `Rhs[Depth, Columns]`. Only `Lhs` may be transposed.
struct Multiplication {
  Matrix Out, Lhs, Rhs;
  Val Rows, Depth;
  int64_t Columns;
  bool Accumulate = false;
  /// The sizes again, where the compiler knows them; else 0.
  int64_t KnownRows = 0, KnownDepth = 0;
  /// A size that is not known is a multiple of this.
  int64_t Unit = 1;
  /// A GPU takes no more rows than this at a time.
  int64_t MostRows = 16;
  /// If given, these registers take the place of `Out`, row by row.
  llvm::ArrayRef<Variable> Held;
  /// If given, each block of columns of `Rhs` is first copied here. Rows whose
  /// distance is a power of two would evict each other from the cache.
  Pointer Panel;
  /// Memory that a CPU asks for meanwhile, a little with each block of `Out`.
  struct Fetch {
    Val Start;
    /// For each element of `Out`.
    double Bytes;
  };
  llvm::SmallVector<Fetch, 4> Fetches;
};

/// What only the threads of a GPU can do.
class Warp {
public:
  virtual ~Warp() = default;

  /// The i32 number of this thread in its task.
  virtual Val lane() = 0;
  /// `X` as the lane numbered `Lane` has it.
  virtual Val fromLane(Val X, Val Lane) = 0;
  /// An i32 with a bit for each lane of a whole warp.
  virtual Val ballot(Val Condition) = 0;
  /// Keeps the loads before this point ahead of all that follows it. To save
  /// registers, `ptxas` would otherwise put some of them after the first uses.
  virtual void pinLoads() = 0;
  /// Adds up registers over the block's tasks, in a fixed order. Every thread
  /// must come here, and the first task gets the sums.
  virtual void sumOverBlock(llvm::ArrayRef<Variable> Registers) = 0;

  /// Whether this task is the last of `Count` to arrive at a counter, and so
  /// sees all that they have stored. The counter is then 0 again.
  virtual Val arrivesLast(const Pointer &Counter, Val Count) = 0;
  /// The same for blocks, all of whose threads must come here.
  virtual Val blockArrivesLast(const Pointer &Counter, Val Count) = 0;

  /// `Sums + Lhs x Rhs`, for 16 x 8 and 8 x 8 numbers that are cut to TF32.
  /// Lane `4g + t` has the rows `g` and `g + 8` of the first two, and column
  /// `g` of `Rhs`. It has the terms `t` and `t + 4`, and the sums `2t` and `2t
  /// + 1`. In `Lhs` the row changes first, and in `Sums` the column.
  virtual llvm::SmallVector<Val> multiplyTf32(llvm::ArrayRef<Val> Sums,
                                              llvm::ArrayRef<Val> Lhs,
                                              llvm::ArrayRef<Val> Rhs) = 0;
  virtual Val toTf32(Val X, Tf32Rounding How) = 0;
  /// Whether `multiplyTf32` may run. It is a constant by the time that `ptxas`
  /// sees it.
  virtual Val hasTf32() = 0;

  /// For 16-bit operands whose sizes are multiples of 16, or padded to that.
  virtual void multiplyOnTensorCores(const Multiplication &M) = 0;
  /// Writes what such products have left in `M.Held` to `M.Out`.
  virtual void storeFragments(const Multiplication &M) = 0;
};

class Target {
public:
  static std::unique_ptr<Target> create(const Machine &M, Code &C,
                                        mlir::ModuleOp Routines,
                                        const TaskThreads &Each);
  virtual ~Target() = default;

  Code &code() const { return C; }
  int32_t lanes() const { return Lanes; }
  const Tuning &tuning() const { return Tune; }

  /// The layout in which a row of this size is computed and stored.
  virtual Layout layoutFor(int64_t Size) const = 0;

  /// A register from a scalar that all lanes agree on.
  virtual Val spread(Val Scalar) = 0;
  /// An i32 register that holds these numbers.
  virtual Val numbers(const Elements &Values) = 0;
  /// A register whose lanes come from the given places. Unused ones are free.
  virtual Val permute(llvm::ArrayRef<Val> Registers,
                      llvm::ArrayRef<RegisterLane> Picks) = 0;
  /// A register of these elements of a row, widened if they have 16 bits.
  virtual Val load(const Pointer &Row, const Elements &Wanted,
                   LoadCache &Cache) = 0;
  /// Stores registers `First` to `First + Run` of a row in `layoutFor`. The
  /// first `Writers` copies of an element store it, each to its own `Row`.
  virtual void store(const Pointer &Row, const Layout &L, int32_t First,
                     llvm::ArrayRef<Val> Run, int32_t Writers) = 0;
  /// Stores a whole row, whose registers `Get` supplies.
  void storeRow(const Pointer &Row, int64_t Size,
                llvm::function_ref<Val(int32_t)> Get);

  /// Converts between the types of memory and of arithmetic.
  Val widen(Val X);
  virtual Val narrow(Val X, mlir::Type Element);

  /// The address space of buffers.
  virtual unsigned memorySpace() const { return 0; }
  /// Fast memory for this block, or null if it must come from a buffer.
  virtual Val tileScratch(int64_t Bytes) = 0;
  /// Makes what each lane has stored visible to the task, or to the block.
  virtual void synchronize() {}
  virtual void synchronizeBlock() {}
  /// Null on the CPU.
  virtual Warp *warp() { return nullptr; }

  /// The number of this task, and how many there are if the launch `Asked` for
  /// that many. A GPU fills its last block.
  virtual Val task() = 0;
  virtual Val tasks(Val Asked) { return Asked; }
  /// Tasks that share memory are a block. On the CPU each is its own.
  virtual Val block() { return task(); }
  virtual int64_t tasksInBlock() const { return 1; }
  Val taskInBlock() { return task() % tasksInBlock(); }

  /// Runs the code that `Body` writes for these arguments, which `Name` must
  /// decide alone. A CPU has it once for all kernels, and calls it.
  virtual void
  callRoutine(llvm::StringRef Name, llvm::ArrayRef<Val> Arguments,
              llvm::function_ref<void(Target &, llvm::ArrayRef<Val>)> Body) {
    Body(*this, Arguments);
  }

  /// Makes the finished function something that the runtime can launch.
  virtual void exportKernel() = 0;

protected:
  Target(Code &C, int32_t Lanes, const Tuning &Tune)
      : C(C), Lanes(Lanes), Tune(Tune) {}

  Code &C;
  int32_t Lanes;
  Tuning Tune;
};

std::unique_ptr<Target> createCpuTarget(const Machine &M, Code &C,
                                        mlir::ModuleOp Routines);
std::unique_ptr<Target> createCudaTarget(Code &C, const TaskThreads &Each);

} // namespace gnnc::codegen

#endif
