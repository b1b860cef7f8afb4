#ifndef GNNC_RUNTIME_SUPPORT_HASH_H
#define GNNC_RUNTIME_SUPPORT_HASH_H

#include <cstdint>
#include <string_view>

namespace gnnc {

/// The 64-bit XXH3, which is the same on every machine and in every release.
uint64_t hashBytes(std::string_view Bytes, uint64_t Seed = 0);

} // namespace gnnc

#endif
