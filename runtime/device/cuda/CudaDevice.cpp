// The Device interface on an NVIDIA GPU.

#include "runtime/abi/Ptx.h"
#include "runtime/device/cuda/Allocator.h"
#include "runtime/device/cuda/Blas.h"
#include "runtime/device/cuda/CudaTuner.h"
#include "runtime/device/cuda/Kernels.h"
#include "runtime/device/cuda/Nccl.h"
#include "runtime/device/cuda/UploadRing.h"
#include "runtime/support/CompiledModel.h"
#include "runtime/support/Error.h"
#include "runtime/support/Integers.h"

#include <fmt/core.h>

#include <algorithm>

#if __has_include(<nvtx3/nvToolsExt.h>)
#include <nvtx3/nvToolsExt.h>
#define GNNC_WITH_NVTX
#endif

namespace gnnc::cuda {
namespace {

constexpr const char *RuntimePtx =
#include "runtime/device/cuda/Kernels.ptx.inc"
    ;
constexpr const char *CommandsPtx =
#include "runtime/device/cuda/Commands.ptx.inc"
    ;
constexpr const char *SearchesPtx =
#include "runtime/device/cuda/Searches.ptx.inc"
    ;

/// For a kernel whose threads stride over `Count` elements.
Grid striding(int64_t Count) {
  return {std::min<int64_t>(divideUp(Count, 4 * BlockSize), 4096), BlockSize};
}

Grid gridFor(const PartialSums &Sums) {
  int64_t Blocks = 0;
  for (const PartialSums::Part &Each : std::span(Sums.Each, Sums.Count))
    Blocks += divideUp(Each.Width, summedColumns(Each.Rows));
  return {Blocks, BlockSize};
}

/// A kernel of Kernels.cu, which takes one struct.
template <typename Argument> class OwnKernel {
public:
  OwnKernel(const Context &Gpu, CUmodule Module, const char *Name)
      : Gpu(Gpu), Function(Gpu.find(Module, Name)) {}

  void operator()(Grid Threads, Argument Value) const {
    void *Parameter = &Value;
    Gpu.launch(Function, Threads, &Parameter);
  }

private:
  const Context &Gpu;
  CUfunction Function;
};

class CudaGraph final : public Recording {
public:
  CudaGraph(std::shared_ptr<const Context> Shared,
            const std::function<void()> &Queue)
      : Gpu(std::move(Shared)), Graph(nullptr, Gpu->api().GraphExecDestroy) {
    const Driver &Api = Gpu->api();
    CUgraphExec Executable = nullptr;
    Api.check(
        Api.GraphInstantiateWithFlags(&Executable, capture(Queue).get(), 0),
        "record a step");
    Graph.reset(Executable);
  }

  void replay() override {
    Gpu->api().check(Gpu->api().GraphLaunch(Graph.get(), Gpu->stream()),
                     "replay a step");
  }

private:
  Owned<CUgraph> capture(const std::function<void()> &Queue) const {
    const Driver &Api = Gpu->api();
    // The relaxed mode lets cuBLAS set up a kernel that it has not run before.
    Api.check(
        Api.StreamBeginCapture(Gpu->stream(), CU_STREAM_CAPTURE_MODE_RELAXED),
        "record a step");
    CUgraph Captured = nullptr;
    try {
      Queue();
    } catch (...) {
      if (Api.StreamEndCapture(Gpu->stream(), &Captured) == CUDA_SUCCESS)
        Api.GraphDestroy(Captured);
      throw;
    }
    Api.check(Api.StreamEndCapture(Gpu->stream(), &Captured), "record a step");
    return {Captured, Api.GraphDestroy};
  }

  std::shared_ptr<const Context> Gpu;
  Owned<CUgraphExec> Graph;
};

void checkCapability(const Context &Gpu, const plan::Plan &Plan) {
  // What the runtime's own kernels are compiled for.
  constexpr int OldestSm = 70;
  int Needed = std::max(Plan.MinimumSm, OldestSm);
  if (Gpu.sm() >= Needed)
    return;
  bool ByPrecision = Gpu.sm() >= OldestSm && Plan.Precision == "bf16";
  throw Error(
      fmt::format("{} is sm_{}, but {} needs sm_{} or later{}", Gpu.name(),
                  Gpu.sm(), ByPrecision ? "bf16" : "this trainer", Needed,
                  ByPrecision ? "; compile again with --precision f16" : ""));
}

/// The text that this GPU runs of a model's.
std::string ptxFor(const Context &Gpu, const plan::Plan &Plan,
                   std::string_view Ptx) {
  checkCapability(Gpu, Plan);
  return ptx::forCard(Ptx, Gpu.sm(), Plan.Precision);
}

class CudaKernels final : public Kernels {
public:
  CudaKernels(const Context &Gpu, Device &Target, const std::string &Ptx)
      : Variants(Gpu, Target, Ptx), Gpu(Gpu),
        Module(nullptr, Gpu.api().ModuleUnload) {
    if (!Ptx.empty())
      Module = Gpu.load(Ptx.c_str());
  }

  KernelHandle findKernel(const std::string &Name) override {
    if (!Module)
      throw Error("the trainer has no CUDA kernel " + Name);
    return Gpu.find(Module.get(), Name);
  }
  Tuner *tuner() override { return &Variants; }

  CudaTuner Variants;

private:
  const Context &Gpu;
  Owned<CUmodule> Module;
};

class CudaDevice final : public Device {
public:
  CudaDevice(std::shared_ptr<const Context> Opened, const std::string &Ptx)
      : Shared(std::move(Opened)), Model(Gpu, *this, Ptx) {
    // The module has the counters of merges.
    HeldBytes = Dense.workspaceBytes() + (GNNC_MOST_MERGES * sizeof(int32_t));
  }

  // Queued work may still read the modules and the pinned memory.
  ~CudaDevice() override { drain(); }

  std::string describe() const override {
    return fmt::format("cuda ({}, sm_{})", Gpu.name(), Gpu.sm());
  }

  std::string cardId() const override {
    CUuuid Id{};
    Api.check(Api.DeviceGetUuid(&Id, Gpu.card()), "query the GPU");
    return {Id.bytes, sizeof(Id.bytes)};
  }

  bool isHost() const override { return false; }

  size_t freeBytes() const override {
    size_t Free = 0, Total = 0;
    Api.check(Api.MemGetInfo(&Free, &Total), "query the GPU's memory");
    return Free;
  }

  Address allocate(size_t Bytes, OffloadedBytes Offloaded) override {
    return Memory.allocate(Bytes, Offloaded);
  }

  void release(Address Block, size_t) noexcept override {
    drain();
    Memory.release(Block);
  }

  void upload(Address To, const void *From, size_t Bytes) override {
    (Gpu.Aside ? SideUploads : Uploads).upload(To, From, Bytes);
  }

  void download(void *To, Address From, size_t Bytes) override {
    if (Bytes > 0)
      Api.check(Api.MemcpyDtoHAsync(To, From, Bytes, Gpu.stream()),
                "copy from the GPU");
    Gpu.finish();
  }

  void finish() override { Gpu.finish(); }

  void fork() override { Gpu.order(/*SideFirst=*/false, Forked.get()); }
  void join() override { Gpu.order(/*SideFirst=*/true, Joined.get()); }
  void aside(const std::function<void()> &Queue) override {
    Gpu.Aside = true;
    Queue();
    Gpu.Aside = false;
  }

  void onStream(void *Stream, const std::function<void()> &Queue) override {
    auto MoveTo = [&](CUstream Next) {
      CUstream Before = Gpu.moveTo(Next, Moved.get());
      Dense.followStream();
      return Before;
    };
    CUstream Usual = MoveTo(static_cast<CUstream>(Stream));
    try {
      Queue();
    } catch (...) {
      MoveTo(Usual);
      throw;
    }
    MoveTo(Usual);
  }

#ifdef GNNC_WITH_NVTX
  void beginRange(const std::string &Name) override {
    nvtxRangePushA(Name.c_str());
  }
  void endRange() override { nvtxRangePop(); }
#endif

  std::unique_ptr<Ranks> joinRanks(Job &Started) override {
    Model.Variants.WritesTimes = Started.Self.Rank == 0;
    return joinWithNccl(Gpu, *this, Started);
  }

  KernelHandle findKernel(const std::string &Name) override {
    return Model.findKernel(Name);
  }

  Tuner *tuner() override { return Model.tuner(); }

  std::unique_ptr<Kernels> load(const CompiledModel &Other) override {
    return std::make_unique<CudaKernels>(
        Gpu, *this, ptxFor(Gpu, Other.plan(), Other.ptx()));
  }

  std::unique_ptr<Recording> record(std::function<void()> Queue) override {
    return std::make_unique<CudaGraph>(Shared, Queue);
  }

  void zero(Address To, size_t Bytes) override { Gpu.zero(To, Bytes); }

  void copy(Address To, Address From, size_t Bytes) override {
    if (Bytes > 0 && To != From)
      Api.check(Api.MemcpyDtoDAsync(To, From, Bytes, Gpu.stream()),
                "copy memory");
  }

  void launch(const KernelLaunch &Launch) override {
    Parameters.clear();
    for (const uint64_t &Argument : Launch.Arguments)
      Parameters.push_back(const_cast<uint64_t *>(&Argument));
    Parameters.push_back(nullptr);
    Gpu.launch(static_cast<CUfunction>(Launch.Kernel),
               {divideUp(Launch.Tasks * Launch.Lanes, Launch.BlockSize),
                Launch.BlockSize},
               Parameters.data());
  }

  void sumPartials(const PartialSums &Sums) override {
    SumPartials(gridFor(Sums), Sums);
  }

  void product(const DenseProduct &Operands) override {
    Dense.product(Operands);
  }

  void outerSum(const DenseProduct &P) override {
    OuterSum Sum{P.Left, P.Right,     P.Result, P.RowsInUse,
                 P.Rows, P.RowFactor, P.K,      P.N};
    if (P.OperandType != plan::ElementType::F32)
      Sum.Format = P.OperandType == plan::ElementType::F16
                       ? OperandFormat::F16
                       : OperandFormat::BF16;
    // A graph freezes cuBLAS's sizes, so the unused rows must add nothing.
    if (P.RowsInUse)
      ZeroTails(striding(P.Rows * P.RowFactor * std::max(P.K, P.N)), Sum);
    Dense.outerSum(P);
    RepairOuterSum({divideUp(P.K * P.N, WarpSize), BlockSize}, Sum);
  }

  void endBatch(const BatchEnd &End) override {
    EndBatch(striding(End.Sum ? End.Count + 1 : 1), End);
  }

  void measure(const ChunkNorm &Norm) override {
    NoteNorm({std::max<int64_t>(Norm.Of.ChunkCount, 1), BlockSize}, Norm);
  }

  void update(const Update &Step) override { endStep({.Step = Step}); }

  void commit(const Commit &Copy) override {
    CommitValues(striding(Copy.Count), Copy);
  }

  void endStep(const StepEnd &End) override {
    DecideUpdate(
        {gridFor(End.Sums).Blocks +
             std::max<int64_t>(End.Step.ChunkCount - End.Step.OwnChunks, 1),
         BlockSize},
        End);
    ApplyUpdate({End.Step.ChunkCount +
                     divideUp(End.Statistics.Count, UpdateChunk::MaxSize),
                 BlockSize, UpdateChunk::MaxSize / BlockSize},
                {End.Step, End.Statistics, End.Kept});
  }

  // Only some runs need these modules, so the driver compiles them on first
  // use.
  void runCommands(const CommandLaunch &Launch) override {
    auto &[Module, Kernel] = Launch.IsSearch ? Searches : Commands;
    if (!Kernel) {
      Module = Gpu.load(Launch.IsSearch ? SearchesPtx : CommandsPtx);
      Kernel.emplace(Gpu, Module.get(),
                     Launch.IsSearch ? "gnncSearch" : "gnncRunCommands");
    }
    (*Kernel)({Launch.Blocks, Launch.IsSearch ? SearchThreads : CommandThreads,
               Launch.RunCount},
              Launch);
  }

  void sumRows(const RowSums &Sums) override {
    SumRows({divideUp(Sums.Rows.Most, BlockSize / WarpSize), BlockSize}, Sums);
  }

  void copyRows(const RowCopies &Copies) override {
    CopyRows({divideUp(Copies.Rows, BlockSize / WarpSize), BlockSize}, Copies);
  }

private:
  /// Waits for both streams, and ignores a failure that has been reported.
  void drain() const noexcept {
    for (bool Side : {true, false}) {
      Gpu.Aside = Side;
      Api.StreamSynchronize(Gpu.stream());
    }
  }
  std::shared_ptr<const Context> Shared;
  const Context &Gpu = *Shared;
  const Driver &Api = Gpu.api();
  CudaKernels Model;
  Allocator Memory{Gpu};
  Blas Dense{Gpu};
  UploadRing Uploads{Gpu}, SideUploads{Gpu};
  Owned<CUevent> Forked = Gpu.newEvent(), Joined = Gpu.newEvent(),
                 Moved = Gpu.newEvent();
  Owned<CUmodule> Own = Gpu.load(RuntimePtx);
  OwnKernel<PartialSums> SumPartials{Gpu, Own.get(), "gnncSumPartials"};
  OwnKernel<OuterSum> ZeroTails{Gpu, Own.get(), "gnncZeroTails"};
  OwnKernel<OuterSum> RepairOuterSum{Gpu, Own.get(), "gnncRepairOuterSum"};
  OwnKernel<BatchEnd> EndBatch{Gpu, Own.get(), "gnncEndBatch"};
  OwnKernel<ChunkNorm> NoteNorm{Gpu, Own.get(), "gnncNoteNorm"};
  OwnKernel<StepEnd> DecideUpdate{Gpu, Own.get(), "gnncDecideUpdate"};
  OwnKernel<Applying> ApplyUpdate{Gpu, Own.get(), "gnncUpdate"};
  OwnKernel<Commit> CommitValues{Gpu, Own.get(), "gnncCommit"};
  struct LateKernel {
    Owned<CUmodule> Module;
    std::optional<OwnKernel<CommandLaunch>> Kernel;
  } Commands{{nullptr, Api.ModuleUnload}},
      Searches{{nullptr, Api.ModuleUnload}};
  OwnKernel<RowSums> SumRows{Gpu, Own.get(), "gnncSumRows"};
  OwnKernel<RowCopies> CopyRows{Gpu, Own.get(), "gnncCopyRows"};
  /// The address of each argument of a launch, kept to avoid allocating.
  std::vector<void *> Parameters;
};

} // namespace
} // namespace gnnc::cuda

std::unique_ptr<gnnc::Device> gnnc::openCudaDevice(const plan::Plan &Plan,
                                                   std::string_view Ptx,
                                                   int Ordinal) {
  auto Gpu = std::make_shared<const cuda::Context>(Ordinal);
  std::string Own = cuda::ptxFor(*Gpu, Plan, Ptx);
  return std::make_unique<cuda::CudaDevice>(std::move(Gpu), Own);
}

int gnnc::countCudaDevices() {
  cuda::Driver Api;
  int Count = 0;
  Api.check(Api.DeviceGetCount(&Count), "count the GPUs");
  return Count;
}
