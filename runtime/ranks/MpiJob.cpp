#include "runtime/ranks/Launch.h"
#include "runtime/ranks/MpiShim.h"
#include "runtime/support/EmbeddedLibrary.h"
#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"
#include "runtime/support/Worker.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
#include <atomic>
#include <mutex>
#include <thread>

namespace gnnc {
namespace {

constexpr char EmbeddedShim[] =
#ifdef GNNC_WITH_MPI
#include "runtime/ranks/MpiShim.inc"
#endif
    "";

/// MPI starts threads and loads plugins that need its symbols, so it is global
/// and is never closed.
const GnncMpi &loadShim() {
  constexpr int Flags = RTLD_NOW | RTLD_GLOBAL | RTLD_NODELETE;
  const std::string Failure = "several ranks need MPI here; install Open MPI, "
                              "or name a shim for another "
                              "in GNNC_MPI_SHIM";
  static std::shared_ptr<void> Embedded;
  void *Library = nullptr;
  if (const char *Path = std::getenv("GNNC_MPI_SHIM"); Path && *Path) {
    if (Library = dlopen(Path, Flags); !Library)
      throw Error(std::string("cannot load GNNC_MPI_SHIM: ") + dlerror());
  } else if (sizeof(EmbeddedShim) > 1) {
    Embedded = loadEmbeddedLibrary({EmbeddedShim, sizeof(EmbeddedShim) - 1},
                                   Failure, Flags);
    Library = Embedded.get();
  }
  void *Found = Library ? dlsym(Library, GNNC_MPI_SHIM_SYMBOL) : nullptr;
  if (!Found)
    throw Error(Library ? "GNNC_MPI_SHIM names the shim of another release; "
                          "compile this release's MpiShim.c"
                        : Failure);
  return *static_cast<const GnncMpi *>(Found);
}

/// MPI takes one thread at a time, so every call holds a lock, and none waits.
class MpiJob final : public Job {
public:
  explicit MpiJob(double Seconds) : Mpi(loadShim()) {
    // Left alone, a rank would outlive a launcher that was killed.
    prctl(PR_SET_PDEATHSIG, SIGKILL);
    std::array<int, 4> Numbers{};
    Mpi.Start(Numbers.data());
    Self = {Numbers[0], Numbers[1]};
    Local = {Numbers[2], Numbers[3]};
    Timeout = Seconds;
  }

  void broadcast(std::span<char> Bytes) override {
    collective(Mpi.BeginBroadcast, Bytes.data(),
               static_cast<int>(Bytes.size()));
  }
  std::unique_ptr<Ranks> onHost() override {
    return std::make_unique<OnHost>(*this);
  }
  std::unique_ptr<Channel> openChannel() override {
    return std::make_unique<Tagged>(*this, SpinSeconds);
  }
  void abort() override {
    call(Mpi.Abort);
    _exit(1);
  }
  void finish() override { call(Mpi.Finish); }

private:
  /// How long a thread polls before it starts to sleep between polls. One that
  /// works beside the step soon leaves the core to that.
  static constexpr double SpinSeconds = 0.02, SpinSecondsAside = 1e-4;
  static constexpr int TagOfTransfers = 1;

  /// Messages on their way.
  class Requests {
  public:
    Requests(MpiJob &Owner, int Tag) : Owner(Owner), Tag(Tag) {}

    void send(int To, const void *From, size_t Bytes) {
      begin(Owner.Mpi.BeginSend, To, static_cast<const char *>(From), Bytes);
    }
    void receive(int From, void *To, size_t Bytes) {
      begin(Owner.Mpi.BeginReceive, From, static_cast<char *>(To), Bytes);
    }
    bool areOver() {
      std::erase_if(Open, [&](void *Each) {
        return Owner.call(Owner.Mpi.IsOver, Each) != 0;
      });
      return Open.empty();
    }
    void await(double Spin) {
      Owner.await([this] { return areOver(); }, Spin);
    }

  private:
    void begin(auto Begin, int Rank, auto *Values, size_t Bytes) {
      constexpr size_t MostAtOnce = size_t{1} << 30;
      for (size_t Done = 0; Done < Bytes; Done += MostAtOnce)
        Open.push_back(Owner.call(
            Begin, Values + Done,
            static_cast<int>(std::min(Bytes - Done, MostAtOnce)), Rank, Tag));
    }

    MpiJob &Owner;
    int Tag;
    std::vector<void *> Open;
  };

  class Tagged final : public Channel {
  public:
    Tagged(MpiJob &Owner, double Spin)
        : Channel(Owner.Self.Rank, Owner.Self.Size), Owner(Owner),
          Tag(++Owner.LastTag), Spin(Spin) {}

    Messages exchange(Messages ToEach) override {
      std::vector<uint64_t> Going(Size), Coming(Size);
      Requests Sizes(Owner, Tag), Bodies(Owner, Tag);
      Messages FromEach(Size);
      FromEach[Rank].swap(ToEach[Rank]);
      for (int Other : others()) {
        Going[Other] = ToEach[Other].size();
        Sizes.receive(Other, &Coming[Other], sizeof(uint64_t));
        Bodies.send(Other, &Going[Other], sizeof(uint64_t));
        Bodies.send(Other, ToEach[Other].data(), Going[Other]);
      }
      Sizes.await(Spin);
      for (int Other : others()) {
        FromEach[Other].resize(Coming[Other]);
        Bodies.receive(Other, FromEach[Other].data(), Coming[Other]);
      }
      Bodies.await(Spin);
      return FromEach;
    }
    std::unique_ptr<Channel> open() override {
      return std::make_unique<Tagged>(Owner, SpinSecondsAside);
    }

  private:
    /// Each rank starts with another, so that none is asked by all at once.
    std::vector<int> others() const {
      std::vector<int> Others;
      for (int Step = 1; Step < Size; ++Step)
        Others.push_back((Rank + Step) % Size);
      return Others;
    }

    MpiJob &Owner;
    int Tag;
    double Spin;
  };

  class OnHost final : public Ranks {
  public:
    explicit OnHost(MpiJob &Owner)
        : Ranks(Owner.Self), Owner(Owner), Transfers(Owner, TagOfTransfers) {}
    ~OnHost() override { IsAwaited = true; }

    void sum(Address Values, int64_t Count) override {
      constexpr int64_t MostAtOnce = 1 << 28;
      for (int64_t Done = 0; Done < Count; Done += MostAtOnce)
        SecondsLate += Owner.collective(
            Owner.Mpi.BeginSum, pointerTo<float>(Values) + Done,
            static_cast<int>(std::min(Count - Done, MostAtOnce)));
    }

    // MPI moves a long message only while it is called, so a thread calls it.
    void beginTransfers(std::span<const Parcel> Going,
                        std::span<const Parcel> Coming) override {
      for (auto [Rank, At, Bytes] : Coming)
        Transfers.receive(Rank, pointerTo<void>(At), Bytes);
      for (auto [Rank, At, Bytes] : Going)
        Transfers.send(Rank, pointerTo<void>(At), Bytes);
      IsAwaited = false;
      (Mover ? *Mover : Mover.emplace()).start([this] {
        while (!IsAwaited && !Transfers.areOver())
          std::this_thread::sleep_for(std::chrono::microseconds(200));
      });
    }
    void endTransfers() override {
      IsAwaited = true;
      Mover.value().wait();
      Transfers.await(SpinSeconds);
    }

    std::unique_ptr<Channel> openChannel() override {
      return Owner.openChannel();
    }

  private:
    void gatherEqual(const void *Own, void *All, size_t Bytes) override {
      Owner.collective(Owner.Mpi.BeginGather, Own, All,
                       static_cast<int>(Bytes));
    }

    MpiJob &Owner;
    Requests Transfers;
    std::atomic<bool> IsAwaited = false;
    /// Last, so that it ends first.
    std::optional<Worker> Mover;
  };

  template <typename Result, typename... Parameters>
  Result call(Result (*Entry)(Parameters...),
              std::type_identity_t<Parameters>... Arguments) {
    const std::scoped_lock Held(Turn);
    return Entry(Arguments...);
  }

  double collective(auto Begin, auto... Arguments) {
    call(Begin, Arguments...);
    return await([this] { return call(Mpi.IsDone) != 0; }, SpinSeconds);
  }

  /// Gives the seconds for which its last yield kept it off its core.
  double await(const std::function<bool()> &IsOver, double Spin) {
    // On a shared core each yield costs a time slice, and one sum takes many
    // polls even when all ranks have come.
    constexpr double SecondsBetweenYields = 2e-4;
    double Away = 0;
    for (Stopwatch Waited, Polled; !IsOver();) {
      if (Waited.seconds() > Timeout)
        fail(describeStall());
      if (Waited.seconds() > Spin) {
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      } else if (Polled.seconds() > SecondsBetweenYields) {
        const Stopwatch Yielded;
        std::this_thread::yield();
        Away = Yielded.seconds();
        Polled = {};
      }
    }
    return Away;
  }

  std::vector<int> findSilent(double Seconds) override {
    std::vector<int> Silent;
    for (int Rank = 0; Rank < Self.Size; ++Rank) {
      if (Rank == Self.Rank)
        continue;
      call(Mpi.SayWaiting, Rank);
      Silent.push_back(Rank);
    }
    for (Stopwatch Waited; Waited.seconds() < Seconds;) {
      std::erase(Silent, call(Mpi.HearWaiting));
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return Silent;
  }

  const GnncMpi &Mpi;
  std::mutex Turn;
  int LastTag = TagOfTransfers;
};

} // namespace

// Every task of a Slurm step has SLURM_PROCID and SLURM_STEP_NUM_TASKS, but
// only a process manager makes them one job. `srun --mpi=pmi2` and MPICH's
// launcher set PMI_RANK and PMI_SIZE, and `srun --mpi=pmix` sets PMIX_RANK and
// no size. The first match decides, since mpirun may itself run inside a step.
std::optional<RankInJob> launchedRank() {
  for (auto [RankName, SizeName] :
       {std::pair{"OMPI_COMM_WORLD_RANK", "OMPI_COMM_WORLD_SIZE"},
        {"PMI_RANK", "PMI_SIZE"},
        {"PMIX_RANK", "SLURM_STEP_NUM_TASKS"}}) {
    const char *Rank = std::getenv(RankName), *Size = std::getenv(SizeName);
    if (!Rank || !Size)
      continue;
    const RankInJob Self{std::atoi(Rank), std::atoi(Size)};
    return Self.Size > 1 ? std::optional(Self) : std::nullopt;
  }
  return std::nullopt;
}

std::unique_ptr<Job> joinMpiJob(double Timeout) {
  return std::make_unique<MpiJob>(Timeout);
}

} // namespace gnnc
