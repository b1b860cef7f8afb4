// One GPU, and the streams that a trainer's work goes to.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_CONTEXT_H
#define GNNC_RUNTIME_DEVICE_CUDA_CONTEXT_H

#include "runtime/device/cuda/Driver.h"

#include <atomic>
#include <cstdint>
#include <memory>
#include <type_traits>

namespace gnnc::cuda {

/// A handle with the vendor's function that destroys it. A failure there is
/// ignored: it repeats one that has been reported.
template <typename Handle, typename Status = CUresult>
using Owned =
    std::unique_ptr<std::remove_pointer_t<Handle>, Status (*)(Handle)>;

struct Grid {
  int64_t Blocks = 1;
  int Threads = 1;
  /// The grid's second dimension, up to 65,535.
  int64_t BlockRows = 1;
};

class Context {
public:
  /// Makes a visible GPU's primary context current on this thread. It
  /// is the context that cuBLAS and NCCL use.
  explicit Context(int Ordinal = 0);
  ~Context();
  Context(const Context &) = delete;
  Context &operator=(const Context &) = delete;

  [[nodiscard]] const Driver &api() const { return Api; }
  [[nodiscard]] const std::string &name() const { return Name; }
  /// The compute capability, such as 70.
  [[nodiscard]] int sm() const { return Sm; }
  [[nodiscard]] CUdevice card() const { return Card; }
  [[nodiscard]] int attribute(CUdevice_attribute Which) const;
  /// The stream that work goes to: the main one, unless `Aside` is set.
  [[nodiscard]] CUstream stream() const { return Aside ? Side : Main; }
  mutable bool Aside = false;
  /// When the latest collective was queued, or 0 if the host has waited since.
  mutable std::atomic<double> UnfinishedSince = 0;

  [[nodiscard]] Owned<CUevent>
  newEvent(CUevent_flags Flags = CU_EVENT_DISABLE_TIMING) const;
  /// Makes the other stream wait for all that one holds so far.
  void order(bool SideFirst, CUevent Mark) const;
  /// Makes the context current, and `Next` the main stream, after all that the
  /// present one holds, and gives that one.
  CUstream moveTo(CUstream Next, CUevent Mark) const;

  /// Compiles PTX text, which must end in NUL, for this GPU.
  [[nodiscard]] Owned<CUmodule> load(const char *Ptx) const;
  [[nodiscard]] CUfunction find(CUmodule Module,
                                const std::string &Kernel) const;
  /// Queues a kernel, given the address of each argument. With no blocks it
  /// does nothing.
  void launch(CUfunction Kernel, Grid Size, void **Arguments) const;
  void zero(CUdeviceptr To, size_t Bytes) const;
  void finish() const;

private:
  Driver Api;
  CUdevice Card = 0;
  CUcontext Primary = nullptr;
  std::string Name;
  int Sm = 0;
  mutable CUstream Main = nullptr;
  CUstream Side = nullptr;
};

} // namespace gnnc::cuda

#endif
