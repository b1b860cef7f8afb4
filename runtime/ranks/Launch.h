// Starts ranks, or joins those that a launcher started.

#ifndef GNNC_RUNTIME_RANKS_LAUNCH_H
#define GNNC_RUNTIME_RANKS_LAUNCH_H

#include "runtime/device/Ranks.h"

#include <csignal>
#include <optional>

namespace gnnc {

/// Asks a rank to save and stop. Unlike SIGTERM, `mpirun` passes it on and
/// waits.
inline constexpr int StopSignal = SIGUSR2;

/// This process's place, if `mpirun` or `srun` started it as one of several
/// ranks of an MPI job.
std::optional<RankInJob> launchedRank();

/// For a launched process. Throws an Error if there is no MPI to load.
std::unique_ptr<Job> joinMpiJob(double Timeout);

/// Runs this program again under `mpirun`, and exits with its status.
[[noreturn]] void relaunchWithMpi(int Count,
                                  std::span<const char *const> Words);

/// Forks ranks that will find each other through NCCL, and returns in each.
/// This process watches them, ends all if one fails, and exits with their
/// status. It must have no other thread, and must not have started CUDA.
std::unique_ptr<Job> forkRanks(int Count, double Timeout);

} // namespace gnnc

#endif
