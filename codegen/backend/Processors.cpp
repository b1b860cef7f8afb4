#include "codegen/backend/Backend.h"

#include "llvm/ADT/STLExtras.h"
#include "llvm/ADT/StringMap.h"
#include "llvm/TargetParser/Host.h"
#include "llvm/TargetParser/X86TargetParser.h"

using namespace gnnc;
using namespace gnnc::codegen;
using namespace llvm;

bool Processor::has(StringRef Feature) const {
  return is_contained(Features, Feature);
}

Expected<Processor> codegen::findCpu(StringRef Name) {
  static constexpr StringLiteral Checked[] = {
      "sse3",     "ssse3",    "sse4.1",   "sse4.2",    "popcnt",
      "avx",      "avx2",     "fma",      "f16c",      "bmi",
      "bmi2",     "lzcnt",    "movbe",    "avx512f",   "avx512vl",
      "avx512bw", "avx512dq", "avx512cd", "avx512bf16"};
  StringMap<bool> Has;
  if (Name == "native") {
    Name = sys::getHostCPUName();
    Has = sys::getHostCPUFeatures();
  } else if (X86::parseArchX86(Name, /*Only64Bit=*/true) == X86::CK_None) {
    return createStringError("unknown CPU '" + Name +
                             "'; use native, x86-64-v3, x86-64-v4 or another "
                             "of LLVM's names, such as znver4");
  } else {
    SmallVector<StringRef> Listed;
    X86::getFeaturesForCPU(Name, Listed);
    for (StringRef Feature : Listed) {
      Has[Feature] = true;
      X86::updateImpliedFeatures(Feature, true, Has);
    }
  }
  Processor Cpu{"x86_64-unknown-linux-gnu", Name.str(), {}};
  for (StringRef Feature : Checked)
    if (Has.lookup(Feature))
      Cpu.Features.push_back(Feature.str());
  return Cpu;
}

Processor codegen::findGpu(int ComputeCapability) {
  // The oldest PTX with bf16, which the drivers of V100 cards also take.
  return {"nvptx64-nvidia-cuda",
          "sm_" + std::to_string(ComputeCapability),
          {"ptx70"}};
}
