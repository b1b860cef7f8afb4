#include "test/data/Fixture.h"

extern "C" int LLVMFuzzerTestOneInput(const uint8_t *Data, size_t Size) {
  gnnc::test::loadAsColumn(".mtx",
                           {reinterpret_cast<const char *>(Data), Size});
  return 0;
}
