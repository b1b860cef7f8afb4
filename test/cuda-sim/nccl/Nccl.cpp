// A stand-in for libnccl.so.2, for ranks on one machine. They meet in shared
// memory, where each collective is checked against the other ranks' before any
// data moves. See docs/cuda.md.

#include "test/cuda-sim/driver/Driver.h"

#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <thread>
#include <utility>

using namespace gnnc::sim;

namespace {

constexpr int MostRanks = 8;
constexpr size_t PieceBytes = 1 << 18;

struct Call {
  bool Gathers;
  size_t Bytes;

  bool operator==(const Call &) const = default;
};

struct Meeting {
  std::atomic<int> Joined;
  /// The barriers that each rank has reached.
  std::atomic<uint64_t> Reached[MostRanks];
  Call Calls[MostRanks];
  float Pieces[MostRanks][PieceBytes / sizeof(float)];
};

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

} // namespace

struct ncclComm { // NOLINT(readability-identifier-naming): NCCL's name.
  /// False if the communicator has failed.
  bool meet() {
    uint64_t Own = ++Shared->Reached[Rank];
    for (int Other = 0; Other < Size; ++Other)
      while (Shared->Reached[Other] < Own && !Aborted)
        nap();
    return !Aborted && Failure == ncclSuccess;
  }

  void hang() const {
    while (!Aborted)
      nap();
  }

  /// GNNC_SIM_NCCL_FAULT is KIND:RANK:CALL.
  void injectFault(int64_t Number) {
    const char *Wanted = std::getenv("GNNC_SIM_NCCL_FAULT");
    std::string Here =
        ":" + std::to_string(Rank) + ":" + std::to_string(Number);
    if (Wanted && Wanted == "die" + Here)
      std::raise(SIGKILL);
    if (Wanted && Wanted == "stall" + Here)
      std::raise(SIGSTOP);
    if (Wanted && Wanted == "error" + Here) {
      Failure = ncclSystemError;
      hang();
    }
  }

  void run(Call Own, int64_t Number, uint64_t From, uint64_t To) {
    injectFault(Number);
    Shared->Calls[Rank] = Own;
    if (!meet())
      return;
    if (std::count(Shared->Calls, Shared->Calls + Size, Own) != Size) {
      std::fprintf(stderr, "cuda-sim: the ranks' NCCL calls %lld differ\n",
                   static_cast<long long>(Number));
      Failure = ncclInvalidUsage;
      return hang();
    }
    const std::byte *In = machine().Memory.bytes(From, Own.Bytes).data();
    std::byte *Out =
        machine().Memory.bytes(To, Own.Bytes * (Own.Gathers ? Size : 1)).data();
    for (size_t Done = 0; meet() && Done < Own.Bytes; Done += PieceBytes) {
      size_t Bytes = std::min(PieceBytes, Own.Bytes - Done);
      std::memcpy(Shared->Pieces[Rank], In + Done, Bytes);
      if (!meet())
        return;
      for (int Other = 0; Own.Gathers && Other < Size; ++Other)
        std::memcpy(Out + (Other * Own.Bytes) + Done, Shared->Pieces[Other],
                    Bytes);
      for (size_t I = 0; !Own.Gathers && I < Bytes / sizeof(float); ++I) {
        float Sum = 0;
        for (int Other = 0; Other < Size; ++Other)
          Sum += Shared->Pieces[Other][I];
        std::memcpy(Out + Done + (I * sizeof(float)), &Sum, sizeof(float));
      }
    }
  }

  /// As a non-blocking communicator may, every third call returns before it has
  /// reached the stream, which it then does when the caller polls.
  ncclResult_t queue(Call Own, const void *From, void *To,
                     cudaStream_t Handle) {
    if (Delayed || Shared->Joined < Size) {
      std::fputs("cuda-sim: an NCCL call follows one that is in progress\n",
                 stderr);
      return ncclInvalidUsage;
    }
    int64_t Number = ++Calls;
    auto Enqueue = [=, this] {
      return inContext([&](Context &Primary) {
               Stream &On = *Primary.stream(Handle);
               On.forbidCapture("NCCL is called in a capture");
               On.enqueue([=, this] {
                 run(Own, Number, reinterpret_cast<uint64_t>(From),
                     reinterpret_cast<uint64_t>(To));
               });
             }) == CUDA_SUCCESS
                 ? ncclSuccess
                 : ncclUnhandledCudaError;
    };
    if (Number % 3 != 0)
      return Enqueue();
    Delayed = Enqueue;
    return ncclInProgress;
  }

  Meeting *Shared = nullptr;
  int Rank = 0, Size = 1;
  int64_t Calls = 0;
  std::thread::id Caller = std::this_thread::get_id();
  std::function<ncclResult_t()> Delayed;
  std::atomic<ncclResult_t> Failure = ncclSuccess;
  std::atomic<bool> Aborted = false;
};

ncclResult_t ncclGetUniqueId(ncclUniqueId *Id) {
  std::snprintf(Id->internal, sizeof(Id->internal), "/gnnc-sim-nccl-%d-%u",
                getpid(), std::random_device()());
  return ncclSuccess;
}

ncclResult_t ncclCommInitRankConfig(ncclComm_t *Made, int Size, ncclUniqueId Id,
                                    int Rank, ncclConfig_t *Config) {
  if (Size > MostRanks || Rank >= Size || !Config || Config->blocking != 0)
    return ncclInvalidArgument;
  if (inContext([](Context &) {}) != CUDA_SUCCESS)
    return ncclUnhandledCudaError;
  int File = shm_open(Id.internal, O_CREAT | O_RDWR, 0600);
  if (File < 0 || ftruncate(File, sizeof(Meeting)) != 0)
    return ncclSystemError;
  void *Mapped = mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE,
                      MAP_SHARED, File, 0);
  close(File);
  if (Mapped == MAP_FAILED)
    return ncclSystemError;
  *Made = new ncclComm{static_cast<Meeting *>(Mapped), Rank, Size};
  if (++(*Made)->Shared->Joined == Size)
    shm_unlink(Id.internal);
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t Group, ncclResult_t *State) {
  *State = Group->Shared->Joined < Group->Size ? ncclInProgress
                                               : Group->Failure.load();
  if (std::this_thread::get_id() == Group->Caller && Group->Delayed)
    *State = std::exchange(Group->Delayed, nullptr)();
  return ncclSuccess;
}

// Queued work may still refer to the communicator, so it is never freed.
ncclResult_t ncclCommAbort(ncclComm_t Group) {
  Group->Aborted = true;
  return ncclSuccess;
}

ncclResult_t ncclCommFinalize(ncclComm_t Group) {
  if (Group->Delayed)
    return ncclInvalidUsage;
  Group->Delayed = [Group] {
    return Group->meet() ? ncclSuccess : ncclRemoteError;
  };
  return ncclInProgress;
}

ncclResult_t ncclCommDestroy(ncclComm_t Group) {
  return Group->Delayed ? ncclInvalidUsage : ncclCommAbort(Group);
}

ncclResult_t ncclAllReduce(const void *From, void *To, size_t Count,
                           ncclDataType_t Type, ncclRedOp_t Op,
                           ncclComm_t Group, cudaStream_t Handle) {
  if (Type != ncclFloat32 || Op != ncclSum)
    return ncclInvalidArgument;
  return Group->queue({false, Count * sizeof(float)}, From, To, Handle);
}

ncclResult_t ncclAllGather(const void *From, void *To, size_t Count,
                           ncclDataType_t Type, ncclComm_t Group,
                           cudaStream_t Handle) {
  return Type == ncclInt8 ? Group->queue({true, Count}, From, To, Handle)
                          : ncclInvalidArgument;
}

const char *ncclGetErrorString(ncclResult_t Result) {
  return Result == ncclSystemError ? "a simulated network error"
                                   : "the stand-in refused the call";
}
