// A stand-in for libnccl.so.2, for ranks on one machine. They meet in shared
// memory, where each collective is checked against the other ranks' before any
// data moves. See ../README.md.

#include "test/cuda-sim/driver/Driver.h"

#include <fcntl.h>
#include <nccl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <atomic>
#include <csignal>
#include <cstring>
#include <random>
#include <set>
#include <thread>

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
  int Cards[MostRanks];
  /// The barriers that each rank has reached.
  std::atomic<uint64_t> Reached[MostRanks];
  Call Calls[MostRanks];
  float Pieces[MostRanks][PieceBytes / sizeof(float)];
};

void nap() { std::this_thread::sleep_for(std::chrono::microseconds(50)); }

ncclResult_t refuse(const char *Why) {
  std::fprintf(stderr, "cuda-sim: %s\n", Why);
  return ncclInvalidUsage;
}

} // namespace

struct ncclComm { // NOLINT(readability-identifier-naming): NCCL's name.
  /// Runs the body of an entry point. NCCL takes no lock, and a poll frees the
  /// job of a finished call, so a second thread could use freed memory.
  ncclResult_t enter(const std::function<ncclResult_t()> &Body) {
    if (Entered.exchange(true))
      return Failure = refuse("two threads are inside one NCCL communicator");
    ncclResult_t Result = Body();
    Entered = false;
    return Result;
  }

  bool othersHaveCaughtUp() const {
    return std::all_of(Shared->Reached, Shared->Reached + Size,
                       [&](const std::atomic<uint64_t> &Other) {
                         return Other >= Shared->Reached[Rank];
                       });
  }

  /// False if the communicator has failed.
  bool meet() {
    ++Shared->Reached[Rank];
    while (!othersHaveCaughtUp() && !Aborted)
      nap();
    return !Aborted && Failure == ncclSuccess;
  }

  void hang() const {
    while (!Aborted)
      nap();
  }

  /// GNNC_SIM_NCCL_FAULT is KIND:RANK:CALL.
  bool suffers(const std::string &Kind, int64_t Number) const {
    const char *Wanted = std::getenv("GNNC_SIM_NCCL_FAULT");
    return Wanted && Wanted == Kind + ":" + std::to_string(Rank) + ":" +
                                   std::to_string(Number);
  }

  void injectFault(int64_t Number) {
    if (suffers("die", Number))
      std::raise(SIGKILL);
    if (suffers("stall", Number))
      std::raise(SIGSTOP);
    if (suffers("error", Number)) {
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
  /// reached the stream, which it then does at the second poll.
  ncclResult_t queue(Call Own, const void *From, void *To,
                     cudaStream_t Handle) {
    if (Pending)
      return refuse("an NCCL call follows one that is in progress");
    int64_t Number = ++Calls;
    if (suffers("slow", Number))
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    if (suffers("block", Number))
      hang();
    // NCCL makes the context current by itself.
    auto Enqueue = [=, this] {
      return guarded(Needs::Init,
                     [&](Context &Primary) {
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
    Pending = [Enqueue, Polls = 0]() mutable {
      return ++Polls < 2 ? ncclInProgress : Enqueue();
    };
    return ncclInProgress;
  }

  ncclResult_t connect() const {
    if (Shared->Joined < Size)
      return ncclInProgress;
    if (std::set(Shared->Cards, Shared->Cards + Size).size() < size_t(Size))
      return refuse("two NCCL ranks are on one GPU");
    return ncclSuccess;
  }

  /// Whichever thread finds the pending job finished frees it.
  ncclResult_t poll() {
    if (!Pending)
      return Failure;
    ncclResult_t State = Pending();
    if (State == ncclInProgress)
      return State;
    Pending = nullptr;
    if (State != ncclSuccess)
      Failure = State;
    return Failure;
  }

  Meeting *Shared = nullptr;
  int Rank = 0, Size = 1;
  int64_t Calls = 0;
  /// The rest of a call that gave ncclInProgress. Each poll advances it.
  std::function<ncclResult_t()> Pending;
  std::atomic<ncclResult_t> Failure = ncclSuccess;
  std::atomic<bool> Aborted = false, Entered = false;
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
  int Card = 0;
  if (inContext([&](Context &Primary) { Card = Primary.Card; }) != CUDA_SUCCESS)
    return ncclUnhandledCudaError;
  int File = shm_open(Id.internal, O_CREAT | O_RDWR, 0600);
  if (File < 0 || ftruncate(File, sizeof(Meeting)) != 0)
    return ncclSystemError;
  void *Mapped = mmap(nullptr, sizeof(Meeting), PROT_READ | PROT_WRITE,
                      MAP_SHARED, File, 0);
  close(File);
  if (Mapped == MAP_FAILED)
    return ncclSystemError;
  auto *Group = *Made =
      new ncclComm{static_cast<Meeting *>(Mapped), Rank, Size};
  Group->Shared->Cards[Rank] = Card;
  Group->Pending = [Group] { return Group->connect(); };
  if (++Group->Shared->Joined == Size)
    shm_unlink(Id.internal);
  return ncclInProgress;
}

ncclResult_t ncclCommGetAsyncError(ncclComm_t Group, ncclResult_t *State) {
  return Group->enter([&] {
    *State = Group->poll();
    return ncclSuccess;
  });
}

// Queued work may still refer to the communicator, so it is never freed.
ncclResult_t ncclCommAbort(ncclComm_t Group) {
  return Group->enter([&] {
    Group->Aborted = true;
    return ncclSuccess;
  });
}

ncclResult_t ncclCommFinalize(ncclComm_t Group) {
  return Group->enter([&] {
    if (Group->Pending)
      return refuse("ncclCommFinalize follows a call that is in progress");
    ++Group->Shared->Reached[Group->Rank];
    Group->Pending = [Group] {
      return Group->othersHaveCaughtUp() ? ncclSuccess : ncclInProgress;
    };
    return ncclInProgress;
  });
}

ncclResult_t ncclCommDestroy(ncclComm_t Group) {
  return Group->enter([&] {
    if (Group->Pending)
      return refuse("ncclCommDestroy follows a call that is in progress");
    Group->Aborted = true;
    return ncclSuccess;
  });
}

ncclResult_t ncclAllReduce(const void *From, void *To, size_t Count,
                           ncclDataType_t Type, ncclRedOp_t Op,
                           ncclComm_t Group, cudaStream_t Handle) {
  if (Type != ncclFloat32 || Op != ncclSum)
    return ncclInvalidArgument;
  return Group->enter([&] {
    return Group->queue({false, Count * sizeof(float)}, From, To, Handle);
  });
}

ncclResult_t ncclAllGather(const void *From, void *To, size_t Count,
                           ncclDataType_t Type, ncclComm_t Group,
                           cudaStream_t Handle) {
  if (Type != ncclInt8)
    return ncclInvalidArgument;
  return Group->enter(
      [&] { return Group->queue({true, Count}, From, To, Handle); });
}

const char *ncclGetErrorString(ncclResult_t Result) {
  return Result == ncclSystemError ? "a simulated network error"
                                   : "the stand-in refused the call";
}
