#include "runtime/device/cpu/CpuDevice.h"

#include "runtime/device/cpu/Machine.h"
#include "runtime/device/cpu/ThreadPool.h"
#include "runtime/device/cpu/VectorLoops.h"
#include "runtime/support/EmbeddedLibrary.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"
#include "runtime/support/ScratchFile.h"

#include <pmmintrin.h>
#include <sys/mman.h>

#include <algorithm>
#include <cstring>
#include <dlfcn.h>
#include <fmt/ranges.h>
#include <numeric>

namespace gnnc {
namespace {

constexpr size_t PageBytes = size_t{4} << 10, HugePageBytes = size_t{2} << 20;
/// The floats that take about as long to go through as a task takes to hand
/// out.
constexpr int64_t TaskElements = 8192;

template <typename T> constexpr T roundUp(T Value, T Unit) {
  return (Value + Unit - 1) / Unit * Unit;
}

/// While it lives, this thread takes subnormal numbers for 0 if `Wanted`. They
/// cost over a hundred cycles each on many processors.
class FlushSubnormals {
public:
  explicit FlushSubnormals(bool Wanted = true) : Saved(_mm_getcsr()) {
    constexpr unsigned Bits = _MM_FLUSH_ZERO_ON | _MM_DENORMALS_ZERO_ON;
    _mm_setcsr(Wanted ? Saved | Bits : Saved & ~Bits);
  }
  ~FlushSubnormals() { _mm_setcsr(Saved); }
  FlushSubnormals(const FlushSubnormals &) = delete;
  FlushSubnormals &operator=(const FlushSubnormals &) = delete;

private:
  unsigned Saved;
};

class HostRecording final : public Recording {
public:
  explicit HostRecording(std::function<void()> Queue)
      : Queue(std::move(Queue)) {}
  void replay() override { Queue(); }

private:
  std::function<void()> Queue;
};

KernelLibrary loadKernels(const CompiledModel &Model) {
  if (auto Missing = missingCpuFeatures(Model.plan().CpuFeatures);
      !Missing.empty())
    throw Error(fmt::format(
        "this trainer was built for the CPU {}, and this processor lacks {}; "
        "compile it here, or with `--cpu x86-64-v3` for a portable trainer",
        quote(Model.plan().Cpu), fmt::join(Missing, ", ")));
  return [Library = loadEmbeddedLibrary(
              Model.host(), "cannot load the model's CPU kernels",
              RTLD_NOW | RTLD_LOCAL)](const std::string &Name) {
    return reinterpret_cast<GnncKernel>(dlsym(Library.get(), Name.c_str()));
  };
}

class CpuKernels final : public Kernels {
public:
  explicit CpuKernels(KernelLibrary Find) : Find(std::move(Find)) {}

  KernelHandle findKernel(const std::string &Name) override {
    if (GnncKernel Kernel = Find(Name))
      return reinterpret_cast<KernelHandle>(Kernel);
    throw Error("the trainer is damaged: it has no CPU kernel " + quote(Name));
  }

private:
  KernelLibrary Find;
};

class CpuDevice final : public Device {
public:
  CpuDevice(KernelLibrary Find, auto Threads)
      : Own(std::move(Find)), Pool(Threads) {}

  std::string describe() const override {
    return "cpu (" + std::to_string(Pool.size()) +
           (Pool.size() == 1 ? " thread)" : " threads)");
  }
  bool isHost() const override { return true; }
  size_t freeBytes() const override { return availableMemory(); }

  Address allocate(size_t Bytes, OffloadedBytes Offloaded) override;
  void release(Address Block, size_t Bytes) noexcept override {
    munmap(pointerTo<void>(Block), Bytes);
  }

  void upload(Address To, const void *From, size_t Bytes) override {
    std::copy_n(static_cast<const char *>(From), Bytes, pointerTo<char>(To));
  }
  void download(void *To, Address From, size_t Bytes) override {
    std::copy_n(pointerTo<char>(From), Bytes, static_cast<char *>(To));
  }
  void finish() override {}
  void overlap(const std::function<void()> &Queue,
               const std::function<void()> &HostWork) override {
    Pool.overlap(Queue, HostWork);
  }

  void
  spreadOnHost(int64_t Rows,
               const std::function<void(int64_t, int64_t)> &Some) override {
    constexpr int64_t LeastRows = 128, MostTasks = 1024;
    forPieces(
        Rows, roundUp((Rows / MostTasks) + 1, LeastRows),
        [&](int64_t First, int64_t Count) { Some(First, First + Count); });
  }

  KernelHandle findKernel(const std::string &Name) override {
    return Own.findKernel(Name);
  }
  std::unique_ptr<Kernels> load(const CompiledModel &Model) override {
    return std::make_unique<CpuKernels>(loadKernels(Model));
  }
  std::unique_ptr<Recording> record(std::function<void()> Queue) override {
    return std::make_unique<HostRecording>(std::move(Queue));
  }

  void zero(Address To, size_t Bytes) override {
    std::fill_n(pointerTo<char>(To), Bytes, 0);
  }
  void copy(Address To, Address From, size_t Bytes) override;

  void launch(const KernelLaunch &Launch) override {
    auto Kernel = reinterpret_cast<GnncKernel>(Launch.Kernel);
    const uint64_t *Arguments = Launch.Arguments.data();
    Pool.forEach(Launch.Tasks,
                 [=, Flushes = Launch.FlushesSubnormals](int64_t Task) {
                   FlushSubnormals Mode(Flushes);
                   Kernel(Arguments, Task);
                 });
  }
  void sumPartials(const PartialSums &Sums) override;
  void product(const DenseProduct &Operands) override { outerSum(Operands); }
  void outerSum(const DenseProduct &Operands) override {
    throw Error("the trainer is damaged: its CPU plan holds a CUDA step");
  }

  void endBatch(const BatchEnd &End) override;
  void measure(const ChunkNorm &Norm) override {
    noteNorm(Norm, sumChunks(Norm.Of, Norm.Of.ChunkCount));
  }
  void update(const Update &Step) override;
  void commit(const Commit &Copy) override {
    if (pointerTo<TrainingState>(Copy.State)->Take)
      forPieces(Copy.Count, TaskElements, [&](int64_t First, int64_t Count) {
        commitRange(Copy, First, Count);
      });
  }
  void sumRows(const RowSums &Sums) override {
    forPieces(Sums.Rows.Most, (TaskElements / Sums.Width) + 1,
              [&](int64_t First, int64_t Count) {
                for (int64_t I = First; I < First + Count; ++I)
                  sumRow(Sums, I, 0, 1);
              });
  }
  void copyRows(const RowCopies &Copies) override {
    forPieces(Copies.Rows, (TaskElements / Copies.Halves) + 1,
              [&](int64_t First, int64_t Count) {
                for (int64_t I = First; I < First + Count; ++I)
                  copyRow(Copies, I, 0, 1);
              });
  }

private:
  /// Calls `Body(Begin, Count)` on pieces of `Grain` that cover `Total`.
  template <typename Function>
  void forPieces(int64_t Total, int64_t Grain, const Function &Body) {
    Pool.forEach(divideUp(Total, Grain), [&](int64_t Task) {
      Body(Task * Grain, std::min(Grain, Total - (Task * Grain)));
    });
  }

  /// The rows of an embedding are many short chunks.
  template <typename Function>
  void forChunks(int64_t Total, const Function &Body) {
    constexpr int64_t MostTasks = 512;
    forPieces(Total, (Total / MostTasks) + 1,
              [&](int64_t First, int64_t Count) {
                // The moments of an unused weight decay without end.
                FlushSubnormals Mode;
                for (int64_t I = First; I < First + Count; ++I)
                  Body(I);
              });
  }
  /// The squares of the gradients in the first `Count` chunks.
  double sumChunks(const Update &Step, int64_t Count);

  CpuKernels Own;
  ThreadPool Pool;
};

Address CpuDevice::allocate(size_t Bytes, OffloadedBytes Offloaded) {
  if (Offloaded.End > Offloaded.Begin)
    return reinterpret_cast<Address>(ScratchFolder::usual().mapFile(Bytes));
  size_t Length = roundUp(Bytes, PageBytes);
  size_t Slack = Bytes >= HugePageBytes ? HugePageBytes : 0;
  void *Mapped = mmap(nullptr, Length + Slack, PROT_READ | PROT_WRITE,
                      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
  if (Mapped == MAP_FAILED)
    return 0;
  auto Start = reinterpret_cast<Address>(Mapped);
  if (Slack == 0)
    return Start;
  // Gathers miss the TLB on nearly every row unless the pages are huge.
  Address Aligned = roundUp(Start, HugePageBytes);
  if (Aligned > Start)
    munmap(Mapped, Aligned - Start);
  munmap(pointerTo<void>(Aligned + Length), Start + Slack - Aligned);
  madvise(pointerTo<void>(Aligned), Length, MADV_HUGEPAGE);
  return Aligned;
}

void CpuDevice::copy(Address To, Address From, size_t Bytes) {
  forPieces(static_cast<int64_t>(Bytes), TaskElements * sizeof(float),
            [=](int64_t Begin, int64_t Count) {
              std::memcpy(pointerTo<char>(To) + Begin,
                          pointerTo<char>(From) + Begin, Count);
            });
}

void CpuDevice::sumPartials(const PartialSums &Sums) {
  constexpr int64_t LeastColumns = 256;
  for (const PartialSums::Part &Each : std::span(Sums.Each, Sums.Count))
    forPieces(
        Each.Width,
        roundUp((TaskElements / std::max(Each.Rows, 1)) + 1, LeastColumns),
        [&](int64_t Begin, int64_t Count) {
          sumColumns(pointerTo<float>(Each.Partials) + Begin, Each.Rows,
                     Each.Width, pointerTo<float>(Each.Sum) + Begin, Count);
        });
}

void CpuDevice::endBatch(const BatchEnd &End) {
  if (End.Sum != 0)
    forPieces(End.Count, TaskElements, [&](int64_t Begin, int64_t Count) {
      accumulateRange(End, Begin, Count);
    });
  noteBatch(End);
}

double CpuDevice::sumChunks(const Update &Step, int64_t Count) {
  const auto *Chunks = pointerTo<const UpdateChunk>(Step.Chunks);
  auto *Squares = pointerTo<double>(Step.ChunkSquares);
  forChunks(Count, [&](int64_t I) {
    Squares[I] = sumSquares(pointerTo<float>(Step.Gradients) + Chunks[I].Begin,
                            Chunks[I].Size);
  });
  return std::accumulate(Squares, Squares + Count, 0.0);
}

void CpuDevice::update(const Update &Step) {
  decideUpdate(Step, sumChunks(Step, Step.ChunkCount - Step.OwnChunks));
  if (pointerTo<TrainingState>(Step.State)->Take)
    forChunks(Step.ChunkCount, [&](int64_t I) {
      updateChunk(Step, pointerTo<const UpdateChunk>(Step.Chunks)[I]);
    });
}

} // namespace

std::unique_ptr<Device> openCpuDevice(const CompiledModel &Model, int Threads) {
  return openCpuDevice(loadKernels(Model), Threads);
}

std::unique_ptr<Device> openCpuDevice(KernelLibrary Find, int Threads) {
  return std::make_unique<CpuDevice>(std::move(Find), Threads);
}

std::unique_ptr<Device> openCpuDevice(KernelLibrary Find,
                                      const OpenMp &Threads) {
  return std::make_unique<CpuDevice>(std::move(Find), Threads);
}

} // namespace gnnc
