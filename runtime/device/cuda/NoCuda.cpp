// Stands for the CUDA device in a build that had no CUDA headers.

#include "runtime/device/Device.h"
#include "runtime/support/Error.h"

[[noreturn]] static void refuse() {
  throw gnnc::Error("this build of gnnc has no CUDA support, because the CUDA "
                    "headers were missing when it was made");
}

std::unique_ptr<gnnc::Device> gnnc::openCudaDevice(const plan::Plan &,
                                                   std::string_view, int) {
  refuse();
}

int gnnc::countCudaDevices() { refuse(); }
