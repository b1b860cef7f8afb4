// Any bytes, as a weights file, either load or give an Error.

#include "runtime/model/weights/Transfer.h"
#include "runtime/support/Error.h"

#include <sys/mman.h>
#include <unistd.h>

#include <cstdlib>

namespace {

using namespace gnnc;

void readEveryTensor(std::string_view Bytes) {
  for (const auto &[Name, Tensor] : parseSafetensors(Bytes, "input").Tensors) {
    if (!Tensor.isFloat())
      continue;
    size_t Count = 1;
    for (int64_t Size : Tensor.Shape)
      Count *= Size;
    std::vector<float> Values(Count);
    Tensor.read(0, Values);
  }
}

void loadIntoModel(std::string_view Bytes) {
  static const int File = memfd_create("weights", 0);
  if (ftruncate(File, 0) != 0 ||
      pwrite(File, Bytes.data(), Bytes.size(), 0) != std::ssize(Bytes))
    std::abort();
  plan::Model Model{.Parameters = {{"E", "n", {2}}, {"b", "", {1}}}};
  data::Dataset Data{{{"n", plan::TableKind::Nodes, 2}}};
  Data.Tables[0].Ids = data::Names::rowNumbers(2);
  ParameterLayout Layout(Model, Data);
  std::vector<float> Flat(Layout.TotalFloats);
  WeightsFile Weights("/proc/self/fd/" + std::to_string(File));
  transferWeights(Weights, Model, Layout, Data, WeightsUse::Infer, {}, Flat);
}

} // namespace

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  std::string_view Bytes(reinterpret_cast<const char *>(Data), Size);
  try {
    readEveryTensor(Bytes);
    loadIntoModel(Bytes);
  } catch (const Error &) {
    return 0;
  }
  return 0;
}
