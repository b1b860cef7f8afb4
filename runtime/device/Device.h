// The one interface that the training loop runs over.

#ifndef GNNC_RUNTIME_DEVICE_DEVICE_H
#define GNNC_RUNTIME_DEVICE_DEVICE_H

#include "runtime/abi/Plan.h"
#include "runtime/device/Ranks.h"
#include "runtime/device/Tuner.h"
#include "runtime/device/math/Commands.h"

#include <cstddef>
#include <functional>
#include <memory>
#include <span>
#include <string>
#include <string_view>

namespace gnnc {

/// A device's handle for one kernel of the model.
using KernelHandle = void *;

/// One run of a kernel, as plan::StepKind::Launch describes it.
struct KernelLaunch {
  KernelHandle Kernel = nullptr;
  /// Complete: the buffers, the number of tasks and the round.
  std::span<const uint64_t> Arguments;
  /// At least 1.
  int64_t Tasks = 1;
  int Lanes = 1, BlockSize = 0;
  bool FlushesSubnormals = false;
};

/// The operands of a Product or OuterSum step, in the order of its buffers.
struct DenseProduct {
  Address Left = 0, Right = 0, Result = 0;
  plan::ElementType OperandType = plan::ElementType::F32;
  plan::ElementType ResultType = plan::ElementType::F32;
  /// The rows of the step's set that the buffers have room for. May be 0.
  int64_t Rows = 0;
  /// R is `RowFactor * Rows`.
  int64_t RowFactor = 1, K = 0, N = 0;
  bool Transposed = false;
  /// If not 0, one i64 of at most `Rows`: how many are in use when the step
  /// runs. The others hold anything, may be overwritten, and must not reach an
  /// OuterSum's result.
  Address RowsInUse = 0;
};

/// A part of an allocation that takes none of the device's own memory, and is
/// slower: a GPU reads it from the host, and the CPU from a scratch file.
struct OffloadedBytes {
  size_t Begin = 0, End = 0;

  static OffloadedBytes allIf(bool Wanted) {
    return {0, Wanted ? SIZE_MAX : 0};
  }
};

/// Work that can be queued again and again, at the same addresses.
class Recording {
public:
  virtual ~Recording() = default;
  virtual void replay() = 0;
};

/// One model's kernels on one device.
class Kernels {
public:
  virtual ~Kernels() = default;

  /// Throws if the model has no such kernel.
  virtual KernelHandle findKernel(const std::string &Name) = 0;
  /// Null if they have no variants.
  virtual Tuner *tuner() { return nullptr; }
};

class CompiledModel;

/// Work is queued and runs in order; only `download`, `finish` and `release`
/// wait for it. Any size may be 0. One thread makes all calls. Failures throw
/// gnnc::Error. Its own kernels are those of the model that it was opened for.
class Device : public Kernels {
public:
  /// For messages, such as "cpu (8 threads)" or "cuda (Tesla V100, sm_70)".
  virtual std::string describe() const = 0;
  /// Bytes that tell a GPU from all others, in any process. Empty for the CPU.
  virtual std::string cardId() const { return {}; }
  /// Whether an Address is a host pointer. Picks Plan::OnCpu or Plan::OnCuda.
  virtual bool isHost() const = 0;
  /// The bytes that could still be allocated.
  virtual size_t freeBytes() const = 0;
  /// The bytes of its own memory that this process holds. DeviceBuffer counts
  /// them.
  size_t HeldBytes = 0;

  /// Memory with any content, on a GNNC_BUFFER_ALIGNMENT boundary, or 0 if
  /// there is too little. `Bytes` is positive.
  virtual Address allocate(size_t Bytes, OffloadedBytes Offloaded) = 0;
  virtual void release(Address Block, size_t Bytes) noexcept = 0;

  /// `From` may be reused at once. It is called before every step, so it goes
  /// through a ring of pinned memory and waits only when that is full.
  virtual void upload(Address To, const void *From, size_t Bytes) = 0;
  virtual void download(void *To, Address From, size_t Bytes) = 0;
  virtual void finish() = 0;

  /// Calls `Queue`, and calls `HostWork`, which does not use the device, while
  /// the queued work runs.
  virtual void overlap(const std::function<void()> &Queue,
                       const std::function<void()> &HostWork) {
    Queue();
    HostWork();
  }

  /// Calls `Some` on ranges that cover `Rows` costly rows, on all its threads
  /// if it is the host.
  virtual void spreadOnHost(int64_t Rows,
                            const std::function<void(int64_t, int64_t)> &Some) {
    Some(0, Rows);
  }

  /// A second queue runs beside the first. `fork` makes it wait for all that
  /// the first holds so far, `join` does the reverse, and what `Queue` queues
  /// goes to it. None can be recorded.
  virtual void fork() {}
  virtual void aside(const std::function<void()> &Queue) { Queue(); }
  virtual void join() {}

  /// What `Queue` queues goes to a CUDA stream of the caller's, in order with
  /// the device's other work. Any thread may call it. The CPU has no streams.
  virtual void onStream(void *Stream, const std::function<void()> &Queue) {
    Queue();
  }

  /// Marks a stretch of the calling thread's time for the vendor's profiler.
  virtual void beginRange(const std::string &Name) {}
  virtual void endRange() {}

  /// The result must not outlive the device.
  virtual std::unique_ptr<Ranks> joinRanks(Job &Started) {
    return Started.onHost();
  }

  /// Those of a further model, which must not outlive the device. Throws if it
  /// cannot run them.
  virtual std::unique_ptr<Kernels> load(const CompiledModel &Model) = 0;

  /// Captures the work that `Queue` queues, without running it. `Queue` calls
  /// only the functions below, and may be kept and called by each replay. It
  /// has not necessarily run before.
  virtual std::unique_ptr<Recording> record(std::function<void()> Queue) = 0;

  /// `Bytes` is a multiple of 4 in both.
  virtual void zero(Address To, size_t Bytes) = 0;
  virtual void copy(Address To, Address From, size_t Bytes) = 0;

  /// The kernels of plan::Step. The CPU's products are launches.
  virtual void launch(const KernelLaunch &Launch) = 0;
  virtual void sumPartials(const PartialSums &Sums) = 0;
  virtual void product(const DenseProduct &Operands) = 0;
  virtual void outerSum(const DenseProduct &Operands) = 0;

  /// If `End.Sum` is not 0, accumulateElement for each element. Then noteBatch.
  virtual void endBatch(const BatchEnd &End) = 0;
  /// Sums the squares of each chunk's gradients into `ChunkSquares`, in
  /// double, and adds those in a fixed order for noteNorm.
  virtual void measure(const ChunkNorm &Norm) = 0;
  /// The same without the `OwnChunks`, for decideUpdate; then, if
  /// TrainingState::Take is set, updateElement for each element of each chunk.
  virtual void update(const Update &Step) = 0;
  virtual void commit(const Commit &Copy) = 0;
  /// Does in one go what the functions above would.
  virtual void endStep(const StepEnd &End) {
    sumPartials(End.Sums);
    endBatch(End.Batch);
    if (End.Kept != 0)
      commit({End.Step.State, End.Kept, End.Step.Weights,
              End.Batch.Count + End.Statistics.Count});
    update(End.Step);
    commit(End.Statistics);
  }
  /// For a CommandIndexer. The CPU has none.
  virtual void runCommands(const CommandLaunch &Launch) {}
  virtual void sumRows(const RowSums &Sums) = 0;
  virtual void copyRows(const RowCopies &Copies) = 0;
};

/// Defined in runtime/cuda. Opens a visible GPU and loads `Ptx`.
/// Throws a gnnc::Error of one line if there is no
/// driver or no GPU, or if the GPU is older than `Plan.MinimumSm`.
std::unique_ptr<Device> openCudaDevice(const plan::Plan &Plan,
                                       std::string_view Ptx, int Ordinal = 0);

/// Throws as `openCudaDevice` does if there is no driver or no GPU.
int countCudaDevices();

} // namespace gnnc

#endif
