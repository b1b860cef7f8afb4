#include "runtime/device/cuda/Nccl.h"

#include "runtime/support/Error.h"

#if __has_include(<nccl.h>)

#include "runtime/device/DeviceBuffer.h"
#include "runtime/support/Stopwatch.h"

#include <dlfcn.h>
#include <fmt/core.h>
#include <nccl.h>

#include <mutex>
#include <thread>

namespace gnnc::cuda {
namespace {

#define GNNC_NCCL_ENTRIES(X)                                                   \
  X(AllGather)                                                                 \
  X(AllReduce)                                                                 \
  X(CommAbort)                                                                 \
  X(CommDestroy)                                                               \
  X(CommFinalize)                                                              \
  X(CommGetAsyncError)                                                         \
  X(CommInitRankConfig)                                                        \
  X(GetErrorString)                                                            \
  X(GetUniqueId)                                                               \
  X(GroupEnd)                                                                  \
  X(GroupStart)                                                                \
  X(Recv)                                                                      \
  X(Send)

struct NcclSymbols {
  NcclSymbols() {
    void *Library = dlopen("libnccl.so.2", RTLD_NOW | RTLD_LOCAL);
    if (!Library)
      throw Error(fmt::format("several GPUs need NCCL; install it, or add its "
                              "folder to LD_LIBRARY_PATH ({})",
                              dlerror()));
#define GNNC_RESOLVE_NCCL(Name)                                                \
  Name = reinterpret_cast<decltype(Name)>(dlsym(Library, "nccl" #Name));       \
  if (!Name)                                                                   \
    throw Error("NCCL has no nccl" #Name "; install version 2.14 or later");
    GNNC_NCCL_ENTRIES(GNNC_RESOLVE_NCCL)
#undef GNNC_RESOLVE_NCCL
  }

#define GNNC_NCCL_MEMBER(Name) decltype(&nccl##Name) Name = nullptr;
  GNNC_NCCL_ENTRIES(GNNC_NCCL_MEMBER)
#undef GNNC_NCCL_MEMBER
};

class NcclRanks final : public Ranks {
public:
  NcclRanks(const Context &Gpu, Device &Target, Job &Started)
      : Ranks(Started.Self), Gpu(Gpu), Target(Target), Started(Started),
        Scratch(Target, MostGatheredBytes * Self.Size, "NCCL") {
    ncclUniqueId Id{};
    if (leads())
      check(Api.GetUniqueId(&Id));
    Started.broadcast(Id.internal);
    ncclConfig_t Config = NCCL_CONFIG_INITIALIZER;
    Config.blocking = 0;
    check(Api.CommInitRankConfig(&Group, Self.Size, Id, Self.Rank, &Config));
    Watcher = std::thread([this] { watch(); });
  }

  // A rank whose kernels have ended may still be sending, which an abort would
  // cut off. After a failure, nothing must wait.
  ~NcclRanks() override {
    Closing = true;
    Watcher.join();
    if (std::uncaught_exceptions() > 0) {
      Api.CommAbort(Group);
      return;
    }
    check(Api.CommFinalize(Group));
    Api.CommDestroy(Group);
  }

  void sum(Address Values, int64_t Count) override {
    std::lock_guard Held(Turn);
    Gpu.UnfinishedSince = secondsNow();
    check(Api.AllReduce(pointerTo<void>(Values), pointerTo<void>(Values), Count,
                        ncclFloat32, ncclSum, Group, Gpu.stream()));
  }

  // The calls of a group start together, so no order of them can deadlock.
  void beginTransfers(std::span<const Parcel> Going,
                      std::span<const Parcel> Coming) override {
    Target.fork();
    Target.aside([&] {
      std::lock_guard Held(Turn);
      Gpu.UnfinishedSince = secondsNow();
      failUnlessWell(Api.GroupStart());
      for (auto [Rank, At, Bytes] : Going)
        failUnlessWell(Api.Send(pointerTo<void>(At), Bytes, ncclInt8, Rank,
                                Group, Gpu.stream()));
      for (auto [Rank, At, Bytes] : Coming)
        failUnlessWell(Api.Recv(pointerTo<void>(At), Bytes, ncclInt8, Rank,
                                Group, Gpu.stream()));
      check(Api.GroupEnd());
    });
  }
  void endTransfers() override { Target.join(); }

  std::unique_ptr<Channel> openChannel() override {
    return Started.openChannel();
  }

private:
  void gatherEqual(const void *Own, void *All, size_t Bytes) override {
    Address Mine = Scratch.address() + (Bytes * Self.Rank);
    Target.upload(Mine, Own, Bytes);
    std::unique_lock Held(Turn);
    Gpu.UnfinishedSince = secondsNow();
    check(Api.AllGather(pointerTo<void>(Mine),
                        pointerTo<void>(Scratch.address()), Bytes, ncclInt8,
                        Group, Gpu.stream()));
    Held.unlock();
    Target.download(All, Scratch.address(), Bytes * Self.Size);
  }

  ncclResult_t state() const {
    ncclResult_t State = ncclSuccess;
    ncclResult_t Asked = Api.CommGetAsyncError(Group, &State);
    return Asked == ncclSuccess ? State : Asked;
  }

  /// A call that is in progress has yet to reach the stream, so nothing more
  /// may be queued until it has.
  void check(ncclResult_t Result) {
    for (Stopwatch Waited; Result == ncclInProgress; Result = state()) {
      if (Waited.seconds() > Started.Timeout)
        Started.fail(Started.describeStall());
      std::this_thread::yield();
    }
    failUnlessWell(Result);
  }

  void failUnlessWell(ncclResult_t Result) {
    if (Result != ncclSuccess && Result != ncclInProgress)
      Started.fail(fmt::format("NCCL failed: {}; NCCL_DEBUG=WARN may say more",
                               Api.GetErrorString(Result)));
  }

  void watch() {
    while (!Closing) {
      // It never waits for its turn, since the other thread may be stuck in
      // NCCL.
      if (std::unique_lock Held(Turn, std::try_to_lock); Held)
        failUnlessWell(state());
      if (double Since = Gpu.UnfinishedSince;
          Since > 0 && secondsNow() - Since > Started.Timeout)
        Started.fail(Started.describeStall());
      std::this_thread::sleep_for(std::chrono::milliseconds(20));
    }
  }

  const Context &Gpu;
  Device &Target;
  Job &Started;
  NcclSymbols Api;
  DeviceBuffer Scratch;
  ncclComm_t Group = nullptr;
  /// Held for each use of `Group` while the watcher runs. NCCL allows one
  /// thread at a time, even to poll: a poll frees the job of a call that has
  /// finished.
  std::mutex Turn;
  std::atomic<bool> Closing = false;
  std::thread Watcher;
};

} // namespace

std::unique_ptr<Ranks> joinWithNccl(const Context &Gpu, Device &Target,
                                    Job &Started) {
  return std::make_unique<NcclRanks>(Gpu, Target, Started);
}

} // namespace gnnc::cuda

#else

std::unique_ptr<gnnc::Ranks> gnnc::cuda::joinWithNccl(const Context &, Device &,
                                                      Job &) {
  throw Error("this build of gnnc cannot use several GPUs, because nccl.h was "
              "missing when it was made");
}

#endif
