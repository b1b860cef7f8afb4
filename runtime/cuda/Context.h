// One GPU, and the one stream that all of a trainer's work goes to.

#ifndef GNNC_RUNTIME_CUDA_CONTEXT_H
#define GNNC_RUNTIME_CUDA_CONTEXT_H

#include "runtime/cuda/Driver.h"

#include <cstdint>
#include <memory>
#include <type_traits>

namespace gnnc::cuda {

/// A handle with the vendor's function that destroys it. A failure there is
/// ignored: it repeats one that has been reported.
template <typename Handle, typename Status = CUresult>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

struct LaunchShape {
  int64_t Blocks = 1;
  int Threads = 1;
  /// The grid's second dimension, up to 65,535.
  int64_t BlockRows = 1;
};

class Context {
public:
  /// Makes the first visible GPU's primary context current on this thread. It
  /// is the context that cuBLAS and NCCL use.
  Context();
  ~Context();
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;

  [[nodiscard]] const Driver &api() const { return Api; }
  [[nodiscard]] const std::string &name() const { return Name; }
  /// The compute capability, such as 70.
  [[nodiscard]] int sm() const { return Sm; }
  [[nodiscard]] CUstream stream() const { return Stream; }

  /// Compiles PTX text, which must end in NUL, for this GPU.
  [[nodiscard]] Owned<CUmodule> load(const char *Ptx) const;
  [[nodiscard]] CUfunction find(CUmodule Module,
                                const std::string &Kernel) const;
  /// Queues a kernel, given the address of each argument. With no blocks it
  /// does nothing.
  void launch(CUfunction Kernel, LaunchShape Shape, void **Arguments) const;
  void zero(CUdeviceptr To, size_t Bytes) const;
  void finish() const;

private:
  Driver Api;
  CUdevice Card = 0;
  std::string Name;
  int Sm = 0;
  CUstream Stream = nullptr;
};

} // namespace gnnc::cuda

#endif
