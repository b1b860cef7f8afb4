// The CUDA driver's entry points. A trainer opens the library only when it
// looks for a GPU, so it starts on machines that have none.

#ifndef GNNC_RUNTIME_DEVICE_CUDA_DRIVER_H
#define GNNC_RUNTIME_DEVICE_CUDA_DRIVER_H

#include <cudaTypedefs.h>

#include <string>
#include <string_view>

/// Each entry is asked for at the version that fixes its signature. A plain
/// name can mean an older function, and a later version a newer one.
#define GNNC_DRIVER_ENTRIES(X)                                                 \
  X(CtxSetCurrent, 4000)                                                       \
  X(DeviceGet, 2000)                                                           \
  X(DeviceGetAttribute, 2000)                                                  \
  X(DeviceGetCount, 2000)                                                      \
  X(DeviceGetName, 2000)                                                       \
  X(DeviceGetUuid, 11040)                                                      \
  X(DevicePrimaryCtxRelease, 11000)                                            \
  X(DevicePrimaryCtxRetain, 7000)                                              \
  X(EventCreate, 2000)                                                         \
  X(EventDestroy, 4000)                                                        \
  X(EventElapsedTime, 2000)                                                    \
  X(EventRecord, 2000)                                                         \
  X(EventSynchronize, 2000)                                                    \
  X(GetErrorName, 6000)                                                        \
  X(GetErrorString, 6000)                                                      \
  X(GraphDestroy, 10000)                                                       \
  X(GraphExecDestroy, 10000)                                                   \
  X(GraphInstantiateWithFlags, 11040)                                          \
  X(GraphLaunch, 10000)                                                        \
  X(Init, 2000)                                                                \
  X(LaunchKernel, 4000)                                                        \
  X(MemAdvise, 8000)                                                           \
  X(MemAlloc, 3020)                                                            \
  X(MemAllocManaged, 6000)                                                     \
  X(MemFree, 3020)                                                             \
  X(MemFreeHost, 2000)                                                         \
  X(MemGetInfo, 3020)                                                          \
  X(MemHostAlloc, 2020)                                                        \
  X(MemHostGetDevicePointer, 3020)                                             \
  X(MemcpyDtoDAsync, 3020)                                                     \
  X(MemcpyDtoHAsync, 3020)                                                     \
  X(MemcpyHtoDAsync, 3020)                                                     \
  X(MemsetD32Async, 3020)                                                      \
  X(ModuleGetFunction, 2000)                                                   \
  X(ModuleLoadDataEx, 2010)                                                    \
  X(ModuleUnload, 2000)                                                        \
  X(StreamBeginCapture, 10010)                                                 \
  X(StreamCreate, 2000)                                                        \
  X(StreamDestroy, 4000)                                                       \
  X(StreamEndCapture, 10000)                                                   \
  X(StreamSynchronize, 2000)                                                   \
  X(StreamWaitEvent, 3020)

namespace gnnc::cuda {

struct Driver {
  /// Opens and initialises the driver. Throws an Error that says what is
  /// missing or too old.
  Driver();

  /// Throws an Error of "CUDA cannot `Action`" and the cause, on a failure.
  void check(CUresult Result, std::string_view Action) const;
  [[nodiscard]] std::string describe(CUresult Result) const;
  /// Such as "12.4".
  [[nodiscard]] std::string versionText() const;

  /// Such as 12040.
  int Version = 0;
#define GNNC_MEMBER(Name, Since) PFN_cu##Name##_v##Since Name = nullptr;
  GNNC_DRIVER_ENTRIES(GNNC_MEMBER)
#undef GNNC_MEMBER
};

} // namespace gnnc::cuda

#endif
