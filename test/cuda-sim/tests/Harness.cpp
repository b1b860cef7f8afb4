#include "test/cuda-sim/tests/Harness.h"

namespace gnnc::sim {

Card::Card() {
  CUcontext Primary = nullptr;
  EXPECT_EQ(cuInit(0), CUDA_SUCCESS);
  EXPECT_EQ(cuDevicePrimaryCtxRetain(&Primary, 0), CUDA_SUCCESS);
  EXPECT_EQ(cuCtxSetCurrent(Primary), CUDA_SUCCESS);
  EXPECT_EQ(cuStreamCreate(&On, CU_STREAM_NON_BLOCKING), CUDA_SUCCESS);
  machine().Counted = {};
}

Card::~Card() { cuDevicePrimaryCtxRelease(0); }

CUresult Card::load(const std::string &Ptx) {
  return cuModuleLoadDataEx(&Loaded, Ptx.c_str(), 0, nullptr, nullptr);
}

CUresult Card::launch(CUdeviceptr Data, unsigned Blocks, unsigned Threads,
                      const char *Name) {
  CUfunction Function = nullptr;
  if (CUresult Result = cuModuleGetFunction(&Function, Loaded, Name))
    return Result;
  void *Argument = &Data;
  return cuLaunchKernel(Function, Blocks, 1, 1, Threads, 1, 1, 0, On, &Argument,
                        nullptr);
}

Words Card::run(const std::string &Body, const Words &Data, unsigned Blocks,
                unsigned Threads) {
  CUdeviceptr Place = upload(Data);
  EXPECT_EQ(load(kernel(Body)), CUDA_SUCCESS);
  EXPECT_EQ(launch(Place, Blocks, Threads), CUDA_SUCCESS);
  return download(Place, Data.size());
}

std::string kernel(const std::string &Body, const std::string &Directives,
                   const std::string &Variables) {
  return ".version 7.0\n.target sm_80\n.address_size 64\n" + Variables +
         ".visible .entry k(.param .u64 data) " + Directives + R"({
    .reg .pred %p<9>; .reg .b16 %h<9>; .reg .b32 %r<40>, %t;
    .reg .b64 %d<9>, %data, %own;
    ld.param.u64 %data, [data];
    mov.u32 %t, %tid.x;
    mad.wide.u32 %own, %t, 4, %data;
    )" + Body +
         "\nret; }";
}

testing::AssertionResult refuses(CUresult Code, const char *Words,
                                 const std::function<CUresult()> &Call) {
  testing::internal::CaptureStderr();
  CUresult Result = Call();
  std::string Message = testing::internal::GetCapturedStderr();
  if (Result == Code && Message.find(Words) != std::string::npos)
    return testing::AssertionSuccess();
  return testing::AssertionFailure() << "result " << Result << ": " << Message;
}

} // namespace gnnc::sim
