// The simulated machine, as the environment describes it.

#ifndef GNNC_TEST_CUDA_SIM_CORE_SETTINGS_H
#define GNNC_TEST_CUDA_SIM_CORE_SETTINGS_H

#include <cstdint>
#include <string>
#include <vector>

namespace gnnc::sim {

/// ../README.md describes each variable.
struct Settings {
  int Sm = 80;
  int DriverVersion = 13000;
  uint64_t MemoryBytes = uint64_t{16} << 30;
  /// Orders blocks, warps and lanes. 0 runs them in order.
  uint64_t Seed = 1;
  /// Picks the made-up times that events show.
  uint64_t ClockSeed = 1;
  bool LanesApart = false;
  bool Stub = false;
  /// False under WSL 2.
  bool ConcurrentManaged = true;
  uint64_t PinnedBytes = UINT64_MAX;
  /// The x of cuBLAS 12.x.
  int Blas12Minor = 9;
  /// The machine's number for each card that can be seen. A process uses one.
  std::vector<int> Visible;
  std::string CountsFile;
  std::string TraceFolder;
  /// The card whose caches a trace models.
  uint64_t TraceSms = 1, L1Bytes = 0, L2Bytes = 0;

  /// Throws a Fault if a number is malformed.
  static Settings fromEnvironment();

  /// The newest PTX that the driver reads, such as 70 for 7.0.
  [[nodiscard]] int newestPtx() const;
};

} // namespace gnnc::sim

#endif
