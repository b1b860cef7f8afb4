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
#include <optional>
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

/// One call of ncclSend or ncclRecv.
struct Message {
  bool Sends;
  int Peer;
  uint64_t At;
  size_t Bytes, Done = 0;
};

/// Carries a piece of a message from one rank to another.
struct Mailbox {
  std::atomic<bool> IsFull;
  size_t WholeBytes;
  std::byte Piece[PieceBytes / 8];
};

struct Meeting {
  std::atomic<int> Joined;
  int Cards[MostRanks];
  /// The barriers that each rank has reached.
  std::atomic<uint64_t> Reached[MostRanks];
  Call Calls[MostRanks];
  float Pieces[MostRanks][PieceBytes / sizeof(float)];
  Mailbox Between[MostRanks][MostRanks];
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

  /// Moves a piece if it can.
  bool advance(Message &Next) {
    Mailbox &Box = Next.Sends ? Shared->Between[Rank][Next.Peer]
                              : Shared->Between[Next.Peer][Rank];
    if (Box.IsFull == Next.Sends)
      return false;
    if (!Next.Sends && Box.WholeBytes != Next.Bytes) {
      Failure = refuse("an ncclSend and its ncclRecv differ in size");
      hang();
      return false;
    }
    size_t Bytes = std::min(sizeof(Box.Piece), Next.Bytes - Next.Done);
    std::byte *Own = machine().Memory.bytes(Next.At + Next.Done, Bytes).data();
    std::memcpy(Next.Sends ? Box.Piece : Own, Next.Sends ? Own : Box.Piece,
                Bytes);
    Box.WholeBytes = Next.Bytes;
    Box.IsFull = Next.Sends;
    Next.Done += Bytes;
    return true;
  }

  /// Messages to one rank, and those from one, keep their order.
  void deliver(std::vector<Message> Left, int64_t Number) {
    injectFault(Number);
    while (!Left.empty() && !Aborted) {
      std::set<std::pair<bool, int>> Busy;
      bool Moved = false;
      for (Message &Each : Left)
        if (Busy.emplace(Each.Sends, Each.Peer).second)
          Moved |= advance(Each);
      std::erase_if(Left,
                    [](Message &Each) { return Each.Done == Each.Bytes; });
      if (!Moved)
        nap();
    }
  }

  ncclResult_t queue(Call Own, const void *From, void *To,
                     cudaStream_t Handle) {
    return queue(Handle, [=, this](int64_t Number) {
      run(Own, Number, reinterpret_cast<uint64_t>(From),
          reinterpret_cast<uint64_t>(To));
    });
  }

  /// As a non-blocking communicator may, every third call returns before it has
  /// reached the stream, which it then does at the second poll.
  ncclResult_t queue(cudaStream_t Handle,
                     const std::function<void(int64_t)> &Run) {
    if (Pending)
      return refuse("an NCCL call follows one that is in progress");
    int64_t Number = ++Calls;
    if (suffers("slow", Number))
      std::this_thread::sleep_for(std::chrono::milliseconds(500));
    if (suffers("block", Number))
      hang();
    // NCCL makes the context current by itself.
    auto Enqueue = [=] {
      return guarded(Needs::Init,
                     [&](Context &Primary) {
                       Stream &On = *Primary.stream(Handle);
                       On.forbidCapture("NCCL is called in a capture");
                       On.enqueue([=] { Run(Number); });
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

namespace {

/// The calls since ncclGroupStart.
struct Grouped {
  ncclComm_t Group = nullptr;
  cudaStream_t Handle = nullptr;
  std::vector<Message> Messages;
};
std::optional<Grouped> OpenGroup;

ncclResult_t addToGroup(Message Added, ncclDataType_t Type, ncclComm_t Group,
                        cudaStream_t Handle) {
  if (Type != ncclInt8 || Added.Peer < 0 || Added.Peer >= Group->Size)
    return ncclInvalidArgument;
  if (!OpenGroup || (OpenGroup->Group && (OpenGroup->Group != Group ||
                                          OpenGroup->Handle != Handle)))
    return refuse("a message needs a group, on one communicator and stream");
  OpenGroup->Group = Group;
  OpenGroup->Handle = Handle;
  OpenGroup->Messages.push_back(Added);
  return ncclSuccess;
}

} // namespace

ncclResult_t ncclGroupStart() {
  if (OpenGroup)
    return refuse("NCCL groups are nested");
  OpenGroup.emplace();
  return ncclSuccess;
}

ncclResult_t ncclSend(const void *From, size_t Count, ncclDataType_t Type,
                      int Peer, ncclComm_t Group, cudaStream_t Handle) {
  return addToGroup({true, Peer, reinterpret_cast<uint64_t>(From), Count}, Type,
                    Group, Handle);
}

ncclResult_t ncclRecv(void *To, size_t Count, ncclDataType_t Type, int Peer,
                      ncclComm_t Group, cudaStream_t Handle) {
  return addToGroup({false, Peer, reinterpret_cast<uint64_t>(To), Count}, Type,
                    Group, Handle);
}

ncclResult_t ncclGroupEnd() {
  if (!OpenGroup)
    return refuse("ncclGroupEnd has no ncclGroupStart");
  const Grouped All = std::move(*OpenGroup);
  OpenGroup.reset();
  if (!All.Group)
    return ncclSuccess;
  return All.Group->enter([&] {
    return All.Group->queue(All.Handle, [All](int64_t Number) {
      All.Group->deliver(All.Messages, Number);
    });
  });
}

const char *ncclGetErrorString(ncclResult_t Result) {
  return Result == ncclSystemError ? "a simulated network error"
                                   : "the stand-in refused the call";
}
