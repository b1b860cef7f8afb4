// The record of a run that bench/cost-model reads. See docs/cost-model.md.

#ifndef GNNC_TEST_CUDA_SIM_TRACE_TRACE_H
#define GNNC_TEST_CUDA_SIM_TRACE_TRACE_H

#include "test/cuda-sim/core/Settings.h"
#include "test/cuda-sim/trace/Profile.h"

#include <fstream>
#include <map>

namespace gnnc::sim {

/// A launch that has ended.
struct FinishedLaunch {
  std::string Kernel;
  uint64_t Blocks, Threads;
  /// The bytes of each parameter.
  std::vector<std::span<const std::byte>> Parameters;
  std::span<const int> BasicBlockLines;
  const Profile &Profiled;
};

/// A range of device memory.
struct Span {
  uint64_t Address, Bytes;
};

class Trace {
public:
  /// Throws a Fault if the folder cannot be written.
  Trace(const Settings &Config, DeviceMemory &Memory);

  void addModule(std::string_view Ptx);
  /// An event with no kernel of ours, such as "upload" or "replay". `Touched`
  /// passes through L2 once, and `Sizes` is written as it is.
  void add(const char *Kind, std::initializer_list<Span> Touched = {},
           std::initializer_list<int64_t> Sizes = {});
  /// Follows the launch.
  void addLaunch(const FinishedLaunch &Launch);

  Caches Levels;

private:
  /// What the folder's `kernels.txt` says of a kernel.
  struct Signature {
    /// Which argument is a work list, or -1.
    int64_t List = -1;
    /// How many arguments are in a table that the first parameter points at.
    size_t Tabled = 0;
  };

  /// Appends to the file of arrays, and gives the offset.
  uint64_t store(std::span<const std::byte> Bytes);
  std::vector<uint64_t> argumentsOf(const FinishedLaunch &Launch,
                                    size_t Tabled);
  void writeArguments(std::span<const uint64_t> Arguments);
  void writeList(uint64_t Address);
  void endEvent();

  std::string Folder;
  DeviceMemory &Memory;
  std::ofstream Events, Arrays;
  std::map<std::string, Signature> Signatures;
  int Modules = 0;
};

} // namespace gnnc::sim

#endif
