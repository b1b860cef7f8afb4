#include "runtime/support/Hash.h"

#define XXH_INLINE_ALL
#include <xxhash.h>

namespace gnnc {

uint64_t hashBytes(std::string_view Bytes, uint64_t Seed) {
  return XXH3_64bits_withSeed(Bytes.data(), Bytes.size(), Seed);
}

} // namespace gnnc
