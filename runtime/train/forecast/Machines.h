// A user's description of the machines that a job would run on.

#ifndef GNNC_RUNTIME_TRAIN_FORECAST_MACHINES_H
#define GNNC_RUNTIME_TRAIN_FORECAST_MACHINES_H

#include <filesystem>
#include <vector>

namespace gnnc {

struct HostMachine {
  int Ranks = 0, Cores = 1;
  /// Of a core and of a GPU, against those of the trace.
  double Speed = 1, DeviceSpeed = 1;
  /// The part of its speed that a core keeps when all are busy.
  double LoadedSpeed = 1;
};

struct Machines {
  /// For a job of that many ranks. Throws an Error for any mistake.
  static Machines read(const std::filesystem::path &Path, int Ranks);

  const HostMachine &ofRank(int Rank) const { return Hosts[HostOfRank[Rank]]; }

  std::vector<HostMachine> Hosts;
  std::vector<int> HostOfRank;
  /// Of the slowest link between two ranks: in seconds, and bytes a second.
  double Latency = 0, Bandwidth = 1;
};

} // namespace gnnc

#endif
