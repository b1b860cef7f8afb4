// Memory that kernels can use, on the card or on the host.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_ALLOCATOR_H
#define GNNC_RUNTIME_DEVICE_CUDA_ALLOCATOR_H

#include "runtime/device/Device.h"
#include "runtime/device/cuda/Context.h"

#include <map>

namespace gnnc::cuda {

class Allocator {
public:
  explicit Allocator(const Context &Gpu) : Gpu(Gpu), Api(Gpu.api()) {}

  /// As Device::allocate.
  Address allocate(size_t Bytes, OffloadedBytes Offloaded);
  /// No queued work may use the block.
  void release(Address Block) noexcept;

private:
  Address allocateMapped(size_t Bytes);

  const Context &Gpu;
  const Driver &Api;
  /// The blocks of `allocateMapped`, by their addresses on the GPU.
  std::map<Address, Owned<void *>> Mapped;
};

} // namespace gnnc::cuda

#endif
