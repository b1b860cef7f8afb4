#include "runtime/device/cuda/Driver.h"

#include "runtime/support/Error.h"

#include <dlfcn.h>
#include <fmt/core.h>

namespace gnnc::cuda {

/// The oldest driver that cuBLAS 12 runs on.
constexpr int OldestVersion = 12000;

static void rejectStub(CUresult Result) {
  if (Result == CUDA_ERROR_STUB_LIBRARY)
    throw Error("libcuda.so.1 is the CUDA toolkit's stub, not a driver; take "
                "its stubs folder out of LD_LIBRARY_PATH");
}

template <typename Function>
static Function exported(void *Library, const char *Name) {
  void *Found = dlsym(Library, Name);
  if (!Found)
    throw Error(fmt::format(
        "libcuda.so.1 has no {}; install a current NVIDIA driver", Name));
  return reinterpret_cast<Function>(Found);
}

Driver::Driver() {
  // The driver starts threads of its own, so it is never closed.
  void *Library = dlopen("libcuda.so.1", RTLD_NOW | RTLD_LOCAL);
  if (!Library)
    throw Error(fmt::format("no NVIDIA driver is installed ({})", dlerror()));
  rejectStub(exported<PFN_cuDriverGetVersion_v2020>(
      Library, "cuDriverGetVersion")(&Version));
  if (Version < OldestVersion)
    throw Error(fmt::format("the NVIDIA driver supports CUDA {}, but 12.0 is "
                            "needed; install driver 525 or later",
                            versionText()));

  auto Lookup =
      exported<PFN_cuGetProcAddress_v12000>(Library, "cuGetProcAddress_v2");
  auto Resolve = [&](const char *Name, int Since) {
    void *Found = nullptr;
    CUdriverProcAddressQueryResult Status{};
    CUresult Result =
        Lookup(Name, &Found, Since, CU_GET_PROC_ADDRESS_DEFAULT, &Status);
    rejectStub(Result);
    if (Result != CUDA_SUCCESS || !Found)
      throw Error(fmt::format("the NVIDIA driver for CUDA {} has no {}",
                              versionText(), Name));
    return Found;
  };
#define GNNC_RESOLVE(Name, Since)                                              \
  Name = reinterpret_cast<decltype(Name)>(Resolve("cu" #Name, Since));
  GNNC_DRIVER_ENTRIES(GNNC_RESOLVE)
#undef GNNC_RESOLVE

  CUresult Result = Init(0);
  rejectStub(Result);
  if (Result == CUDA_ERROR_NO_DEVICE)
    throw Error("the NVIDIA driver sees no GPU; check nvidia-smi and "
                "CUDA_VISIBLE_DEVICES");
  check(Result, "start");
}

void Driver::check(CUresult Result, std::string_view Action) const {
  if (Result != CUDA_SUCCESS)
    throw Error(fmt::format("CUDA cannot {}: {}", Action, describe(Result)));
}

std::string Driver::describe(CUresult Result) const {
  if (Result == CUDA_ERROR_OUT_OF_MEMORY)
    return "the GPU is out of memory; see what else uses it with nvidia-smi";
  const char *Name = nullptr;
  const char *Text = nullptr;
  GetErrorName(Result, &Name);
  GetErrorString(Result, &Text);
  if (!Name || !Text)
    return fmt::format("error {}", static_cast<int>(Result));
  return fmt::format("{} ({})", Text, Name);
}

std::string Driver::versionText() const {
  return fmt::format("{}.{}", Version / 1000, Version % 1000 / 10);
}

} // namespace gnnc::cuda
