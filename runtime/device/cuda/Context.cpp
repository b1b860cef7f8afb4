#include "runtime/device/cuda/Context.h"

#include "runtime/support/Error.h"

#include <fmt/core.h>

#include <array>
#include <utility>

namespace gnnc::cuda {

Context::Context(int Ordinal) {
  Api.check(Api.DeviceGet(&Card, Ordinal), "find a GPU");
  std::array<char, 256> Text{};
  Api.check(Api.DeviceGetName(Text.data(), Text.size() - 1, Card),
            "query the GPU");
  Name = Text.data();
  Sm = 10 * attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MAJOR) +
       attribute(CU_DEVICE_ATTRIBUTE_COMPUTE_CAPABILITY_MINOR);

  Api.check(Api.DevicePrimaryCtxRetain(&Primary, Card), "open " + Name);
  CUresult Result = Api.CtxSetCurrent(Primary);
  for (CUstream *Stream : {&Main, &Side})
    if (Result == CUDA_SUCCESS)
      Result = Api.StreamCreate(Stream, CU_STREAM_NON_BLOCKING);
  if (Result != CUDA_SUCCESS)
    Api.DevicePrimaryCtxRelease(Card);
  Api.check(Result, "open " + Name);
}

Context::~Context() {
  Api.StreamDestroy(Main);
  Api.StreamDestroy(Side);
  Api.DevicePrimaryCtxRelease(Card);
}

int Context::attribute(CUdevice_attribute Which) const {
  int Value = 0;
  Api.check(Api.DeviceGetAttribute(&Value, Which, Card), "query the GPU");
  return Value;
}

Owned<CUevent> Context::newEvent(CUevent_flags Flags) const {
  CUevent Event = nullptr;
  Api.check(Api.EventCreate(&Event, Flags), "create an event");
  return {Event, Api.EventDestroy};
}

void Context::order(bool SideFirst, CUevent Mark) const {
  Api.check(Api.EventRecord(Mark, SideFirst ? Side : Main), "order its work");
  Api.check(Api.StreamWaitEvent(SideFirst ? Main : Side, Mark, 0),
            "order its work");
}

CUstream Context::moveTo(CUstream Next, CUevent Mark) const {
  Api.check(Api.CtxSetCurrent(Primary), "open the GPU");
  Api.check(Api.EventRecord(Mark, Main), "order its work");
  Api.check(Api.StreamWaitEvent(Next, Mark, 0), "order its work");
  return std::exchange(Main, Next);
}

Owned<CUmodule> Context::load(const char *Ptx) const {
  std::array<char, 1024> Log{};
  std::array Options = {CU_JIT_ERROR_LOG_BUFFER,
                        CU_JIT_ERROR_LOG_BUFFER_SIZE_BYTES};
  std::array<void *, 2> Values = {Log.data(),
                                  reinterpret_cast<void *>(Log.size() - 1)};
  CUmodule Module = nullptr;
  CUresult Result = Api.ModuleLoadDataEx(&Module, Ptx, Options.size(),
                                         Options.data(), Values.data());
  if (Result == CUDA_ERROR_UNSUPPORTED_PTX_VERSION)
    throw Error(fmt::format("this trainer's PTX is too new for the NVIDIA "
                            "driver, which supports CUDA {}; update the driver",
                            Api.versionText()));
  std::string_view Reason = Log.data();
  if (Result != CUDA_SUCCESS && !Reason.empty())
    throw Error(fmt::format("CUDA cannot compile the kernels for {}: {}", Name,
                            Reason.substr(0, Reason.find('\n'))));
  Api.check(Result, "load the kernels");
  return {Module, Api.ModuleUnload};
}

CUfunction Context::find(CUmodule Module, const std::string &Kernel) const {
  CUfunction Found = nullptr;
  Api.check(Api.ModuleGetFunction(&Found, Module, Kernel.c_str()),
            "find the kernel " + Kernel);
  return Found;
}

void Context::launch(CUfunction Kernel, Grid Size, void **Arguments) const {
  if (Size.Blocks == 0 || Size.BlockRows == 0)
    return;
  if (Size.Blocks > INT32_MAX || Size.BlockRows > UINT16_MAX)
    throw Error(fmt::format("a kernel needs {} x {} blocks, which is more than "
                            "a GPU can launch; use smaller batches",
                            Size.Blocks, Size.BlockRows));
  Api.check(Api.LaunchKernel(Kernel, Size.Blocks, Size.BlockRows, 1,
                             Size.Threads, 1, 1, 0, stream(), Arguments,
                             nullptr),
            "launch a kernel");
}

void Context::zero(CUdeviceptr To, size_t Bytes) const {
  if (Bytes > 0)
    Api.check(Api.MemsetD32Async(To, 0, Bytes / 4, stream()), "clear memory");
}

void Context::finish() const {
  for (CUstream Stream : {Main, Side})
    Api.check(Api.StreamSynchronize(Stream), "finish its work");
  UnfinishedSince = 0;
}

} // namespace gnnc::cuda
