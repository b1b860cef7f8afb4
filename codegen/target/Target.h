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
};

/// What a target needs to know of a kernel to choose its lanes.
struct KernelTraits {
  /// The widest value that a row holds.
  int64_t Width = 1;
  /// The scratch memory that tiled products need for each row of a tile.
  int64_t TileRowBytes = 0;
  bool TensorCores = false;
};

/// How a kernel's work should be cut up.
struct Tuning {
  /// The elements that a task should work through, and the most tasks.
  int64_t TaskWork, MostTasks;
  /// The fewest rows and items for a task.
  int64_t LeastGrain;
  /// The most tasks, when each has sums of its own to be merged.
  int64_t MostSummingTasks;
  /// A longer group is reduced in pieces.
  int64_t HubSize;
  /// The rows of a tile.
  int64_t TileRows;
  /// The registers that a product accumulates in, and the most along a row.
  int32_t Accumulators, AccumulatorsAcross;
  /// The steps of a product's inner loop that are written out together.
  int32_t ProductUnroll;
  /// How many edges ahead to prefetch, or 0.
  int32_t Lookahead;
  /// The threads of a CUDA block, or 0.
  int32_t BlockSize;
};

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
  /// If given, each block of columns of `Rhs` is first copied here. Rows whose
  /// distance is a power of two would evict each other from the cache.
  Pointer Panel;
  /// If given, runs before each full block of `Out`, and is told its size.
  llvm::function_ref<void(int64_t Elements)> BeforeBlock;
};

class Target {
public:
  static std::unique_ptr<Target> create(const Machine &M, Code &C,
                                        const KernelTraits &Traits);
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
                      llvm::ArrayRef<Place> Places) = 0;
  /// A register of these elements of a row, widened if they have 16 bits.
  virtual Val load(const Pointer &Row, const Elements &Wanted,
                   LoadCache &Cache) = 0;
  /// Stores registers `First` to `First + Run` of a row in `layoutFor`.
  virtual void store(const Pointer &Row, const Layout &L, int32_t First,
                     llvm::ArrayRef<Val> Run) = 0;
  /// Stores a whole row, whose registers `Get` supplies.
  void storeRow(const Pointer &Row, int64_t Size,
                llvm::function_ref<Val(int32_t)> Get);

  /// Converts between the types of memory and of arithmetic.
  Val widen(Val X);
  virtual Val narrow(Val X, mlir::Type Element);
  virtual Val exp(Val X) = 0;

  /// The address space of buffers.
  virtual unsigned memorySpace() const { return 0; }
  /// Memory for this task's tile, or null if it must come from a buffer.
  virtual Val tileScratch(int64_t Bytes) = 0;
  /// Makes what each lane has stored visible to the others.
  virtual void synchronize() {}
  /// For 16-bit operands whose sizes are multiples of 16, or padded to that.
  virtual void multiplyOnTensorCores(const Multiplication &M);

  /// The number of this task. It may be past the last.
  virtual Val task() = 0;
  /// Whether a task should take every n-th row rather than a range of rows.
  virtual bool interleavesTasks() const = 0;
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
                                        const KernelTraits &Traits);
std::unique_ptr<Target> createCudaTarget(Code &C, const KernelTraits &Traits);

} // namespace gnnc::codegen

#endif
