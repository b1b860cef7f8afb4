// The simulated machine, as the environment describes it.

#ifndef GNNC_TEST_CUDA_SIM_CORE_SETTINGS_H
#define GNNC_TEST_CUDA_SIM_CORE_SETTINGS_H

#include <cstdint>
#include <string>

namespace gnnc::sim {

/// docs/cuda.md describes each variable.
struct Settings {
  int Sm = 80;
  int DriverVersion = 13000;
  uint64_t MemoryBytes = uint64_t{16} << 30;
  /// Orders blocks, warps and lanes. 0 runs them in order.
  uint64_t Seed = 1;
  bool LanesApart = false;
  bool Stub = false;
  /// A process uses one of them.
  int Gpus = 4;
  bool HasDevice = true;
  std::string CountsFile;

  /// Throws a Fault if a number is malformed.
  static Settings fromEnvironment();

  /// The newest PTX that the driver reads, such as 70 for 7.0.
  [[nodiscard]] int newestPtx() const;
};

} // namespace gnnc::sim

#endif
