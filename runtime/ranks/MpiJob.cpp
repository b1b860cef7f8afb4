#include "runtime/ranks/Launch.h"
#include "runtime/ranks/MpiShim.h"
#include "runtime/support/EmbeddedLibrary.h"
#include "runtime/support/Error.h"
#include "runtime/support/Stopwatch.h"

#include <dlfcn.h>
#include <sys/prctl.h>
#include <unistd.h>

#include <algorithm>
#include <array>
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
    throw Error(Failure);
  return *static_cast<const GnncMpi *>(Found);
}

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
    Mpi.BeginBroadcast(Bytes.data(), static_cast<int>(Bytes.size()));
    await();
  }
  std::unique_ptr<Ranks> onHost() override {
    return std::make_unique<OnHost>(*this);
  }
  void abort() override {
    Mpi.Abort();
    _exit(1);
  }
  void finish() override { Mpi.Finish(); }

private:
  class OnHost final : public Ranks {
  public:
    explicit OnHost(MpiJob &Owner) : Ranks(Owner.Self), Owner(Owner) {}

    void sum(Address Values, int64_t Count) override {
      constexpr int64_t MostAtOnce = 1 << 28;
      for (int64_t Done = 0; Done < Count; Done += MostAtOnce) {
        Owner.Mpi.BeginSum(
            pointerTo<float>(Values) + Done,
            static_cast<int>(std::min(Count - Done, MostAtOnce)));
        Owner.await();
      }
    }

  private:
    void gatherEqual(const void *Own, void *All, size_t Bytes) override {
      Owner.Mpi.BeginGather(Own, All, static_cast<int>(Bytes));
      Owner.await();
    }

    MpiJob &Owner;
  };

  void await() {
    constexpr double SpinSeconds = 0.02;
    for (Stopwatch Waited; Mpi.IsDone() == 0;) {
      if (Waited.seconds() > Timeout)
        fail(describeStall());
      if (Waited.seconds() > SpinSeconds)
        std::this_thread::sleep_for(std::chrono::microseconds(50));
      else
        std::this_thread::yield();
    }
  }

  std::vector<int> findSilent(double Seconds) override {
    std::vector<int> Silent;
    for (int Rank = 0; Rank < Self.Size; ++Rank) {
      if (Rank == Self.Rank)
        continue;
      Mpi.SayWaiting(Rank);
      Silent.push_back(Rank);
    }
    for (Stopwatch Waited; Waited.seconds() < Seconds;) {
      std::erase(Silent, Mpi.HearWaiting());
      std::this_thread::sleep_for(std::chrono::milliseconds(1));
    }
    return Silent;
  }

  const GnncMpi &Mpi;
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
