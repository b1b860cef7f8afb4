// Runs small kernels on the stand-in, through the driver API.

#ifndef GNNC_TEST_CUDA_SIM_TESTS_HARNESS_H
#define GNNC_TEST_CUDA_SIM_TESTS_HARNESS_H

#include "test/cuda-sim/driver/Driver.h"

#include <gtest/gtest.h>

namespace gnnc::sim {

using Words = std::vector<uint32_t>;

/// Sets an environment variable for as long as it lives.
class Setting {
public:
  Setting(const char *Name, const char *Value) : Name(Name) {
    setenv(Name, Value, 1);
  }
  ~Setting() { unsetenv(Name); }

private:
  const char *Name;
};

/// A fresh context and a stream, with all counts at zero.
class Card {
public:
  Card();
  ~Card();

  template <typename T> CUdeviceptr upload(const std::vector<T> &Values) {
    CUdeviceptr Place = 0;
    size_t Bytes = Values.size() * sizeof(T);
    EXPECT_EQ(cuMemAlloc(&Place, Bytes), CUDA_SUCCESS);
    EXPECT_EQ(cuMemcpyHtoDAsync(Place, Values.data(), Bytes, On), CUDA_SUCCESS);
    return Place;
  }

  template <typename T = uint32_t>
  std::vector<T> download(CUdeviceptr Place, size_t Count) {
    std::vector<T> Values(Count);
    EXPECT_EQ(cuMemcpyDtoHAsync(Values.data(), Place, Count * sizeof(T), On),
              CUDA_SUCCESS);
    EXPECT_EQ(cuStreamSynchronize(On), CUDA_SUCCESS);
    return Values;
  }

  CUresult load(const std::string &Ptx);
  /// Queues a kernel of the last module, whose one argument is `Data`.
  CUresult launch(CUdeviceptr Data, unsigned Blocks = 1, unsigned Threads = 32,
                  const char *Name = "k");
  /// Runs `kernel(Body)` on `Data`, and gives what that becomes.
  Words run(const std::string &Body, const Words &Data, unsigned Blocks = 1,
            unsigned Threads = 32);

  CUstream On = nullptr;

private:
  CUmodule Loaded = nullptr;
};

/// A module with the kernel `k`. `Body` finds the argument in %data, its thread
/// in %t, that word of the data at [%own], and registers %p, %h, %r and %d of
/// 1, 16, 32 and 64 bits.
std::string kernel(const std::string &Body, const std::string &Directives = "",
                   const std::string &Variables = "");

/// Whether `Call` gives `Code` and explains it with `Words` on standard error.
testing::AssertionResult refuses(CUresult Code, const char *Words,
                                 const std::function<CUresult()> &Call);

} // namespace gnnc::sim

#endif
