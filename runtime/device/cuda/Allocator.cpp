#include "runtime/device/cuda/Allocator.h"

#include "runtime/support/Error.h"

#include <fmt/core.h>

namespace gnnc::cuda {

Address Allocator::allocate(size_t Bytes, OffloadedBytes Offloaded) {
  // Without concurrent access, as under WSL 2, managed memory takes no advice
  // and must fit on the card.
  bool Offloads = Offloaded.End > Offloaded.Begin;
  if (Offloads && !Gpu.attribute(CU_DEVICE_ATTRIBUTE_CONCURRENT_MANAGED_ACCESS))
    return allocateMapped(Bytes);
  CUdeviceptr Block = 0;
  CUresult Result =
      Offloads ? Api.MemAllocManaged(&Block, Bytes, CU_MEM_ATTACH_GLOBAL)
               : Api.MemAlloc(&Block, Bytes);
  if (Result == CUDA_ERROR_OUT_OF_MEMORY)
    return 0;
  Api.check(Result, "allocate memory");
  if (!Offloads)
    return Block;
  // Together these keep the pages on the host, and map them for the GPU.
  for (auto [Advice, Where] :
       {std::pair{CU_MEM_ADVISE_SET_PREFERRED_LOCATION, CU_DEVICE_CPU},
        {CU_MEM_ADVISE_SET_ACCESSED_BY, Gpu.card()}})
    Api.check(Api.MemAdvise(Block + Offloaded.Begin,
                            Offloaded.End - Offloaded.Begin, Advice, Where),
              "keep memory on the host");
  return Block;
}

/// Pinned memory cannot be split, so all of the block is on the host.
Address Allocator::allocateMapped(size_t Bytes) {
  void *OnHost = nullptr;
  CUresult Result = Api.MemHostAlloc(&OnHost, Bytes, CU_MEMHOSTALLOC_DEVICEMAP);
  if (Result == CUDA_ERROR_OUT_OF_MEMORY)
    throw Error(fmt::format(
        "CUDA cannot pin {} of host memory for values that do not fit on {}; "
        "use smaller widths or batches, or a system with concurrent managed "
        "memory, which WSL 2 lacks",
        formatBytes(Bytes), Gpu.name()));
  Api.check(Result, "pin host memory");
  Owned<void *> Pinned(OnHost, Api.MemFreeHost);
  CUdeviceptr Block = 0;
  Api.check(Api.MemHostGetDevicePointer(&Block, OnHost, 0), "map host memory");
  Mapped.emplace(Block, std::move(Pinned));
  return Block;
}

void Allocator::release(Address Block) noexcept {
  if (Mapped.erase(Block) == 0)
    Api.MemFree(Block);
}

} // namespace gnnc::cuda
