#include "runtime/cli/Devices.h"

#include "runtime/data/store/Store.h"
#include "runtime/device/cpu/CpuDevice.h"
#include "runtime/device/cpu/Machine.h"
#include "runtime/ranks/Launch.h"
#include "runtime/support/Error.h"

#include <fmt/format.h>
#include <sys/wait.h>
#include <unistd.h>

#include <thread>

namespace gnnc {
namespace {

/// Asks in a child, since a process that has started CUDA cannot fork ranks.
int countGpusAside() {
  constexpr int Most = 255;
  pid_t Child = fork();
  if (Child == 0) {
    try {
      _exit(std::min(countCudaDevices(), Most));
    } catch (const Error &) {
      _exit(0);
    }
  }
  int Status = 0;
  return Child > 0 && waitpid(Child, &Status, 0) == Child && WIFEXITED(Status)
             ? WEXITSTATUS(Status)
             : 0;
}

/// Names the placement's key, if that is what asked for the GPU.
[[noreturn]] void refuseGpu(const PlacementFile &Places, const Error &Problem) {
  Places.of(0).refuse("kernels", "on", Problem.what());
  throw Error(Problem);
}

std::unique_ptr<Job> startLocally(const CompiledModel &File,
                                  const PlacementFile &Places,
                                  Arguments &Given) {
  int Gpus = Given.Device == "cpu" || File.ptx().empty() ? 0 : countGpusAside();
  // Ranks on parts also send messages between their hosts.
  if (Gpus >= Given.Ranks && Given.Ranks > 1 && data::holdsParts(Given.Data))
    relaunchWithMpi(Given.Ranks, Given.Words);
  if (Gpus >= Given.Ranks) {
    Given.Device = "cuda";
    return forkRanks(Given.Ranks, Given.RankTimeout);
  }
  // This gives the reason for having none.
  if (Gpus == 0 && Given.Device == "cuda") {
    try {
      countCudaDevices();
    } catch (const Error &Problem) {
      refuseGpu(Places, Problem);
    }
  }
  if (Gpus > 0 || Given.Device == "cuda")
    throw Error(
        fmt::format("--ranks {} needs a GPU for each rank, and {} can be "
                    "seen; lower it, or give --device cpu",
                    Given.Ranks, Gpus));
  if (Given.Ranks == 1)
    throw Error("GNNC_FORCE_COLLECTIVES tests NCCL, so it needs a GPU");
  relaunchWithMpi(Given.Ranks, Given.Words);
}

std::unique_ptr<Device> openGpu(const CompiledModel &File, const Job *Started) {
  if (File.ptx().empty())
    throw Error("this trainer was compiled without CUDA");
  // A scheduler may show each rank only some of the machine's GPUs.
  return openCudaDevice(File.plan(), File.ptx(),
                        Started ? Started->Local.Rank % countCudaDevices() : 0);
}

/// CPU and GPU ranks could not meet in a collective.
void requireOneKindOfDevice(Job &Started, const std::string &WhyNotCuda) {
  std::vector<std::string> Reasons = Started.onHost()->gatherBytes(WhyNotCuda);
  auto OnCpu = std::ranges::find_if_not(Reasons, &std::string::empty);
  if (OnCpu != Reasons.end() &&
      std::ranges::any_of(Reasons, &std::string::empty))
    throw Error(
        fmt::format("some ranks have a GPU, but rank {} has none, because {}; "
                    "start fewer ranks, or give all --device cpu",
                    OnCpu - Reasons.begin(), *OnCpu));
}

/// NCCL refuses ranks that share a GPU, and does not say which.
void requireOwnGpus(Job &Started, const Device &Opened) {
  std::vector<std::string> Ids = Started.onHost()->gatherBytes(Opened.cardId());
  for (int Rank = 0; Rank < std::ssize(Ids); ++Rank)
    if (auto First = std::ranges::find(Ids, Ids[Rank]) - Ids.begin();
        First != Rank)
      throw Error(fmt::format(
          "ranks {} and {} would share one GPU; start at most one rank for "
          "each GPU of a machine, or give all --device cpu",
          First, Rank));
}

bool sharesWork(const Arguments &Given) {
  return (Given.Chosen != Command::Predict && Given.Chosen != Command::Plan) ||
         data::holdsParts(Given.Data);
}

/// Null if this process is to work alone. A cluster may make an MPI job of
/// every step, so tasks with their own outputs are taken to be independent.
std::unique_ptr<Job> joinLaunched(const Arguments &Given, RankInJob Launched) {
  if (Given.Ranks > 1 && Given.Ranks != Launched.Size)
    throw UsageError(fmt::format("--ranks is {}, but the launcher started {}",
                                 Given.Ranks, Launched.Size));
  std::unique_ptr<Job> Joined = joinMpiJob(Given.RankTimeout);
  if (Joined->Self.Size != Launched.Size)
    throw Error("the launcher does not belong to the MPI that this trainer "
                "loads; with srun, give --mpi=pmix, or else set GNNC_MPI_SHIM. "
                "With --ranks 1, each task runs alone");
  const std::string Own = Given.Out.empty() ? "" : absolute(Given.Out).string();
  const std::vector<std::string> All = Joined->onHost()->gatherBytes(Own);
  const bool OneOutput = std::ranges::count(All, Own) == Launched.Size;
  // A machine may lack its part, and loading says so.
  const bool Shares =
      std::ranges::max(Joined->onHost()->gatherOne(int{sharesWork(Given)})) > 0;
  if (Shares && (OneOutput || Given.Ranks > 1))
    return Joined;
  Joined->finish();
  if (!Shares && std::ranges::find(All, Own) - All.begin() < Joined->Self.Rank)
    std::exit(0);
  if (!OneOutput)
    note("the launcher's tasks differ in --out, so this one runs alone");
  return nullptr;
}

} // namespace

std::unique_ptr<Job> startJob(const CompiledModel &File,
                              const PlacementFile &Places, Arguments &Given) {
  std::unique_ptr<Job> Started;
  if (Given.Launched)
    Started = joinLaunched(Given, *Given.Launched);
  else if (sharesWork(Given) && (Given.Ranks > 1 || collectivesAreForced()))
    Started = startLocally(File, Places, Given);
  // Of several ranks, one speaks.
  if (Started && Started->Self.Rank > 0)
    handleRemarks([](const std::string &) {});
  return Started;
}

int threadsFor(const Arguments &Given, const Job *Started) {
  if (Given.Threads > 0 || !Started)
    return Given.Threads > 0 ? Given.Threads : defaultThreadCount();
  // A launcher may have given each rank cores of its own already.
  int Share = static_cast<int>(std::thread::hardware_concurrency()) /
              Started->Local.Size;
  int Own = defaultThreadCount();
  return std::max(Given.Ranks > 1 ? Own / Given.Ranks : std::min(Own, Share),
                  1);
}

std::unique_ptr<Device> openDevice(const CompiledModel &File,
                                   const PlacementFile &Places,
                                   const Arguments &Given, Job *Started) {
  std::unique_ptr<Device> Opened;
  std::string WhyNotCuda = "it was given --device cpu";
  if (Given.Device != "cpu") {
    try {
      Opened = openGpu(File, Started);
    } catch (const UsageError &) {
      throw;
    } catch (const Error &Problem) {
      if (Given.Device == "cuda")
        refuseGpu(Places, Problem);
      WhyNotCuda = Problem.what();
    }
  }
  if (Started && Given.Launched) {
    requireOneKindOfDevice(*Started, Opened ? "" : WhyNotCuda);
    if (Opened)
      requireOwnGpus(*Started, *Opened);
  }
  if (!Opened)
    Opened = openCpuDevice(File, threadsFor(Given, Started));
  if (Given.Device == "auto")
    note(Opened->isHost() ? "using the CPU, because " + WhyNotCuda
                          : "using " + Opened->describe());
  return Opened;
}

} // namespace gnnc
